// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "cli/ualctl/cabling/check.h"
#include "cli/ualctl/cabling/csv_plan.h"
#include "cli/ualctl/cabling/dot_plan.h"
#include "cli/ualctl/plan/sizing.h"
#include "cli/ualctl/top/frame.h"
#include "cli/ualctl/topology/slurm.h"
#include "cli/ualctl/topology/svg.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"
#include "common/domain/scheduler_names.h"
#include "daemon/node/scheduler/files.h"

namespace ualink::ctl {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

// Four accelerators a node, two switches a tray, and one link from each to each.
Fabric Rack(size_t nodes, size_t trays) {
  Fabric fabric{.domain = "rack1"};
  for (size_t i = 0; i < trays; ++i) fabric.trays.push_back({fmt::format("tray{}", i)});
  for (size_t i = 0; i < 2 * trays; ++i) {
    fabric.switches.push_back({.name = fmt::format("tray{}-sw{}", i / 2, i % 2), .tray = i / 2});
  }
  for (size_t i = 0; i < nodes; ++i) fabric.nodes.push_back({fmt::format("node{}", i)});
  for (size_t i = 0; i < 4 * nodes; ++i) {
    fabric.accelerators.push_back({AcceleratorId(static_cast<uint16_t>(i)), i / 4});
    for (uint32_t port = 0; port < 2 * trays; ++port) {
      fabric.links.push_back({.accelerator = i,
                              .port = port,
                              .node_port = fmt::format("a{}p{}", i % 4, port),
                              .far_switch = port,
                              .switch_port = fmt::format("swp{}", i + 1),
                              .speed_mbps = 400'000});
    }
  }
  return fabric;
}

void AddVpod(Fabric& fabric, const std::string& name, uint32_t first, uint32_t last) {
  Fabric::Vpod vpod{name};
  for (uint32_t id = first; id <= last; ++id) {
    vpod.members.push_back(id);
    fabric.accelerators[id].vpod = fabric.vpods.size();
  }
  fabric.vpods.push_back(vpod);
}

void FailTray(Fabric& fabric, size_t tray) {
  fabric.trays[tray].health = Fabric::Health::kDown;
  for (Fabric::Link& link : fabric.links) {
    if (fabric.switches[*link.far_switch].tray != tray) continue;
    link.state = Fabric::LinkState::kDown;
    fabric.switches[*link.far_switch].health = Fabric::Health::kDown;
    ++fabric.trays[tray].links;
  }
}

template <typename Value>
std::string Error(const absl::StatusOr<Value>& result) {
  return std::string(result.status().message());
}

// The cables of a plan, or its error.
std::string Read(const std::string& bytes) {
  const absl::StatusOr<Plan> plan = ParsePlan("plan", bytes);
  if (!plan.ok()) return Error(plan);
  std::string text;
  for (const PlannedCable& cable : plan->cables) {
    const auto [first, second] = std::minmax(cable.ends[0], cable.ends[1]);
    text += first.ToString() + " " + second.ToString() + ";";
  }
  return text;
}

std::string Utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST(Plan, ReadsFilesAsPeopleSaveThem) {
  const std::string csv = "node,node_port,switch,switch_port\nn0,p0,sw0,swp1\nn0,p1,sw0,swp2\n";
  for (const std::string& text : std::vector<std::string>{
           csv,
           "\xef\xbb\xbf" + absl::StrReplaceAll(csv, {{"\n", "\r\n"}, {",", ";"}}),
           absl::StrReplaceAll(csv, {{"\n", "\r"}, {",", " ,\xc2\xa0"}}),
           Utf16(absl::StrReplaceAll(csv, {{",", "\t"}})),
           "sep=,\nGraph of rack 1; draft,,,\n,,,\n\n" + csv + ",,,\nn0,p2,,\nTotal,2\n",
           ("Length,SWITCH,Port,Host Name,Port,Notes\n1m,sw0,swp1,n0,p0,\"two,\nlines\"\n"
            "1m,\"sw0\",swp2,n0,p1,19\" rack"),
           "Port B;Device A;Device B;Port A\nswp1;n0;sw0;p0\np1;sw0;n0;swp2\n",
           "graph G { \"sw0\":\"swp1\" -- \"n0\":\"p0\"; n0:p1 -- sw0:swp2 }",
           ("\xef\xbb\xbf// a -- b\r\n# c, d\r\nGRAPH {\r\n hostnametype=\"fqdn\" /* { */\r\n"
            " subgraph s { sw0:swp1 -- n0:p0 [LLDP=\"x -- {\", label=<a,<b>>] }\r\n"
            " n0:p1--sw0:swp2\r\n}\r\n"),
       }) {
    EXPECT_EQ(Read(text), "n0:p0 sw0:swp1;n0:p1 sw0:swp2;") << text;
  }
}

TEST(Plan, ReadsTheTablesOfOtherTools) {
  for (const char* text : {
           // NetBox: its export, that of versions before 3.3, and its import.
           "ID,Label,Termination A,Termination B,Device A,Device B,Rack A,Rack B,Site A,Site B,"
           "Status,Type\n7,,p0,swp1,n0,sw0,r1,r1,dc,dc,Connected,",
           "ID,Label,Side A,Termination A,Side B,Termination B,Status\n7,,n0,p0,sw0,swp1,Planned",
           "side_a_site,side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,"
           "side_b_name\ndc,n0,dcim.interface,p0,sw0,dcim.interface,swp1",
           "side_b_name,side_a_name,side_a_device,side_b_device,name\nswp1,p0,n0,sw0,c1",
           // The links of SONiC's test beds.
           "StartDevice,StartPort,EndDevice,EndPort,BandWidth,VlanID,VlanMode,AutoNeg\n"
           "sw0,swp1,n0,p0,800000,,Access,",
           "EndDevice,StartDevice,EndPort,StartPort\nn0,sw0,p0,swp1",
           // The three sheets of UFM's cable validation tool.
           "Rack,U,Name,HCA/Port,Rack,U,Name,Port\nr1,4,n0,p0,r1,30,sw0,swp1",
           "A-Rack,A-U,A-Node Name,A-Type,A-Port,Z-Rack,Z-RU,Z-Node Name,Z-Type,Z-Port\n"
           "r1,4,n0,Host,p0,r1,30,sw0,Switch,swp1",
           "A-Node,A-Port,Z-Node,Z-Port,Protocol,A-Connector\nn0,p0,sw0,swp1,ethernet,1",
           // Here a name is the cable's, and an end is no side.
           "Host,Name,Port,Switch,End,Port\nn0,c1,p0,sw0,2030,swp1",
           "End A,End B,End A port,End B port\nn0,sw0,p0,swp1",
       }) {
    EXPECT_EQ(Read(text), "n0:p0 sw0:swp1;") << text;
  }
  // NetBox's default view has no devices.
  EXPECT_THAT(Read("ID,Label,Termination A,Termination B\n7,,p0,swp1"), HasSubstr("header row"));
}

TEST(Plan, NamesWhatItCannotRead) {
  const std::string header = "node,node_port,switch,switch_port\n";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "lists no cable"},
           {header, "lists no cable"},
           {"n0,p0,sw0,swp1\n", "header row"},
           {"node,node_port,switch,switch,switch_port\na,b,c,d,e", "once each"},
           {header + "\n,p0,sw0,swp1\n", "plan:3: column \"node\" is empty"},
           {header + "n0;p0;sw0;swp1\n", "plan:2: its cells are not separated"},
           {header + "n0,p0,sw0,swp1,\"x\nn0,p1,sw0,swp2\n", "plan:2: a quote is never closed"},
           {header + "n0,p0,sw0," + std::string(256, 'x'), "limit of 255"},
           {"PK\x03\x04...", "save the sheet as CSV"},
           {Utf16(header).substr(2), "UTF-16"},
           {"graph {\na:1 -- b:1\na -- b:2 }", "plan:3: \"a\" has no port"},
           {"graph {\n\ntray0-sw0:swp1 -- b:1 }", "syntax error in line 3"},
           {"graph { a:1 -- b:1", "never closed"},
           {"strict graph { a:1 -- b:1 }", "remove the word strict"},
           {"graph { a:1 -- b:1 } graph { a:2 -- b:2 }", "one graph"},
           {"graph { {a b} -- c:1 }", "a group of devices"},
           {"graph { a:1, b:1 -- c:1 }", "a group of devices"},
           {"graph " + std::string(100'000, '{'), "limit of 16 nested"},
       }) {
    EXPECT_THAT(Read(text), HasSubstr(message));
  }
}

TEST(Plan, SurvivesDamage) {
  const std::vector<PlannedCable> cables = KnownCables(Rack(1, 1));
  const std::string clean = Read(WriteDotPlan("x", cables));
  constexpr std::string_view kBytes = "\"\\{}[]<>,;:-=/*#\n\xff ";
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string text = i % 2 ? WriteCsvPlan(cables) : WriteDotPlan("x", cables);
    for (int j = 0; j < 3; ++j) text[random() % text.size()] = kBytes[random() % kBytes.size()];
    const absl::StatusOr<Plan> plan = ParsePlan("plan", text);
    EXPECT_TRUE(plan.ok() || absl::IsInvalidArgument(plan.status())) << text;
  }
  EXPECT_EQ(Read(WriteDotPlan("x", cables)), clean);
}

TEST(Plan, ExportsKeepNamesAsText) {
  const std::vector<PlannedCable> cables = {{{{{"=cmd|x", "1/2"}, {"a\"b,c", "'x\\"}}}}};
  EXPECT_THAT(WriteCsvPlan(cables), HasSubstr("\n\"'=cmd|x\",'1/2,\"a\"\"b,c\",''x\\\n"));
  EXPECT_EQ(Read(WriteCsvPlan(cables)), "=cmd|x:1/2 a\"b,c:'x\\;");
  EXPECT_EQ(Read(WriteDotPlan("\"", cables)), Read(WriteCsvPlan(cables)));
}

std::vector<std::string> Findings(const Plan& plan, const Fabric& fabric) {
  const absl::StatusOr<CablingReport> report = CheckCabling(plan, fabric);
  if (!report.ok()) return {Error(report)};
  std::vector<std::string> messages;
  size_t ports = 0;
  for (const CablingFinding& finding : report->findings) {
    messages.push_back(finding.message);
    ports += finding.ports.size();
  }
  EXPECT_EQ(ports + report->Count(PortResult::kPass), report->ports.size());
  return messages;
}

using Lines = std::vector<std::string>;

TEST(Cabling, TakesEitherOrderAnyCaseAndRepeats) {
  const Fabric fabric = Rack(2, 1);
  Plan plan{"plan", KnownCables(fabric)};
  plan.cables[0].ends = {{{"TRAY0-SW0", "Swp1"}, {"Node0.example.org", "A0P0"}}};
  plan.cables.push_back(plan.cables[1]);
  plan.cables.push_back({{{{"node0", "eth0"}, {"management", "swp1"}}}});
  EXPECT_EQ(Findings(plan, fabric), Lines{});
  EXPECT_EQ(CheckCabling(plan, fabric)->planned, 16);
  EXPECT_EQ(CheckCabling(plan, fabric)->outside, 1);

  plan.cables.push_back({{{{"node0", "a0p1"}, {"tray0-sw0", "swp9"}}}, 7});
  EXPECT_THAT(Findings(plan, fabric)[0], HasSubstr("plan:7: node0:a0p1 goes to tray0-sw0:swp9"));
  EXPECT_THAT(Findings(plan, Fabric{})[0], HasSubstr("none of its 19 cables"));
}

TEST(Cabling, TakesAShortNameUnlessItIsAmbiguous) {
  Fabric fabric = Rack(3, 1);
  Plan plan{"plan", KnownCables(fabric)};
  fabric.nodes[0].name = "Node0.a.example.org";
  fabric.switches[0].name = "tray0-sw0.example.org";
  plan.cables[0].ends[0].device = "node0.a";
  EXPECT_EQ(Findings(plan, fabric), Lines{});
  EXPECT_EQ(CheckCabling(plan, fabric)->planned, 24);

  plan.cables.push_back({{{{"node0.b.example.org", "a0p0"}, {"elsewhere", "swp1"}}}});
  EXPECT_EQ(CheckCabling(plan, fabric)->outside, 1);
  fabric.nodes[2].name = "node0.c";
  EXPECT_THAT(Findings(plan, fabric)[0], HasSubstr("node0 may be Node0.a.example.org or node0.c"));
}

TEST(Cabling, ReportsEachErrorOnce) {
  Fabric fabric = Rack(3, 2);
  Plan plan{"plan", KnownCables(fabric)};
  FailTray(fabric, 1);
  std::swap(fabric.links[0].switch_port, fabric.links[4].switch_port);
  fabric.links[8].switch_port = "swp99";
  fabric.links[12].state = Fabric::LinkState::kUnverified;
  plan.cables.erase(plan.cables.begin() + 16);
  plan.cables.push_back({{{{"tray0-sw0", "swp50"}, {"node9", "a0p0"}}}});
  const Lines findings = Findings(plan, fabric);
  ASSERT_EQ(findings.size(), 6);
  EXPECT_THAT(findings[0], HasSubstr("tray1: nothing heard on all 24 cables"));
  EXPECT_THAT(findings[1], HasSubstr("node0:a0p0 and node0:a1p0 are swapped"));
  EXPECT_EQ(findings[2], "node0:a2p0: expected tray0-sw0:swp3, found tray0-sw0:swp99");
  EXPECT_EQ(findings[3], "node1:a0p0: not in the plan, found tray0-sw0:swp5");
  EXPECT_EQ(findings[4], "node0:a3p0: expected tray0-sw0:swp4, heard nothing");
  EXPECT_THAT(findings[5], HasSubstr("the manager knows no node9"));
}

Lines Draw(const Fabric& fabric, TopView view) { return DrawTop(fabric, "03:00:00", "", view); }

TEST(Top, ShowsARackInEightyColumnsWithoutColour) {
  Fabric fabric = Rack(18, 6);
  AddVpod(fabric, "train", 0, 35);
  FailTray(fabric, 3);
  fabric.links[0].traffic = {.bits_per_second = 300e9};
  fabric.links[12].traffic = {.recent_errors = 3};
  fabric.links[24].drained = true;
  fabric.links[36].held_down = true;
  fabric.links[48].state = Fabric::LinkState::kUnknown;
  const Lines lines = Draw(fabric, {.width = 80, .height = 24});
  EXPECT_THAT(lines, Contains("vpod    " + std::string(36, 'A') + std::string(36, '-')));
  EXPECT_THAT(lines, Contains("t0-sw0  7Edh?" + std::string(67, '.')));
  EXPECT_THAT(lines, Contains("t3-sw1  " + std::string(72, 'X')));
  EXPECT_THAT(lines, Contains("> tray3 is down: 144 links"));
  EXPECT_THAT(lines, Contains("> 1 link with errors: 1/0"));
  EXPECT_THAT(lines, Contains(HasSubstr("X=down")));
  EXPECT_THAT(lines[1], HasSubstr("peak 75.0% on 0/0"));
}

TEST(Top, OneDeadLinkAmongAllShowsAndCanBeReached) {
  Fabric fabric = Rack(256, 36);
  fabric.links.back().state = Fabric::LinkState::kDown;
  EXPECT_THAT(Draw(fabric, {.height = 24}), Contains(testing::EndsWith("...!")));
  EXPECT_THAT(Draw(fabric, {.height = 24, .zoomed = true, .first_column = 9999, .first_row = 9999}),
              Contains("t35-sw1 " + std::string(71, '.') + "X"));
}

TEST(Top, FitsAnyTerminal) {
  Fabric busy = Rack(18, 6);
  for (uint32_t id = 0; id < 72; ++id) AddVpod(busy, std::string(63, 'v'), id, id);
  busy.links[0].far_switch.reset();
  for (const Fabric& fabric : {Fabric{}, Rack(1, 1), busy}) {
    for (size_t width : {1, 9, 40, 80, 99, 200}) {
      for (size_t height : {1, 5, 12, 24, 60}) {
        const Lines lines = Draw(fabric, {width, height, false, width == height + 28});
        EXPECT_EQ(lines.size(), height);
        for (const std::string& line : lines) EXPECT_LE(line.size(), width);
      }
    }
  }
}

TEST(Svg, SaysFaultsInWordsAndKeepsNamesAsText) {
  Fabric fabric = Rack(18, 6);
  fabric.domain = "<b>&";
  EXPECT_THAT(TopologySvg(fabric), Not(HasSubstr("DOWN")));
  FailTray(fabric, 3);
  EXPECT_THAT(TopologySvg(fabric), HasSubstr(">tray3 is down: 144 links<"));
  EXPECT_THAT(TopologySvg(fabric), HasSubstr(">&lt;b&gt;&amp;<"));
  EXPECT_THAT(TopologySvg(Fabric{}), HasSubstr("0 accelerators"));
}

TEST(Slurm, GetsShortNamesWhereTheyAreUnambiguous) {
  Fabric fabric{.domain = "r"};
  for (const char* name : {"gpu08", "gpu09.example.org", "gpu10.a", "x.a", "X.b", "192.0.2.1"}) {
    fabric.nodes.push_back({name});
  }
  ShortenNodeNames({&fabric, 1});
  EXPECT_EQ(BlockPerRack(fabric)->blocks.at(0).hostlist, "gpu[08-10],x.a,X.b,192.0.2.1");
}

TEST(Slurm, BlocksAreValidOrRefused) {
  Fabric fabric = Rack(6, 1);
  EXPECT_THAT(Error(JoinRacks({*BlockPerVpod(fabric)})), HasSubstr("no vpod has members"));
  AddVpod(fabric, "a", 12, 18);
  AddVpod(fabric, "b", 0, 11);
  const std::string conf = TopologyConf(*BlockPerVpod(fabric));
  EXPECT_THAT(conf, testing::EndsWith("\nBlockName=rack1-b Nodes=node[0-2]\n"
                                      "BlockName=rack1-a Nodes=node[3-4]\nBlockSizes=2\n"));
  EXPECT_THAT(conf, HasSubstr("some accelerators of node4"));
  EXPECT_THAT(conf, HasSubstr("in no block: node5"));
  AddVpod(fabric, "c", 19, 19);
  EXPECT_THAT(Error(BlockPerVpod(fabric)),
              HasSubstr("node4 is split between vpods \"a\" and \"c\""));
  EXPECT_THAT(TopologyConf(*BlockPerRack(fabric)),
              testing::EndsWith("\nBlockName=rack1 Nodes=node[0-5]\nBlockSizes=6\n"));
}

TEST(Slurm, JoinsRacksWhoseNamesDiffer) {
  std::vector<Fabric> racks = {Rack(6, 1), Rack(1, 1), Rack(4, 1)};
  EXPECT_THAT(CheckNamesDiffer(racks).ToString(), HasSubstr("two contexts lead to a domain"));
  racks[1].domain = "idle";
  racks[2].domain = "rack3";
  EXPECT_THAT(CheckNamesDiffer(racks).ToString(), HasSubstr("each have a node \"node0\""));
  racks[1].nodes[0].name = "idle0.example.org";
  for (Fabric::Part& node : racks[2].nodes) node.name += ".b";
  ShortenNodeNames(racks);
  EXPECT_TRUE(CheckNamesDiffer(racks).ok());

  AddVpod(racks[0], "a", 0, 23);
  AddVpod(racks[2], "a", 0, 7);
  std::vector<SlurmTopology> blocks;
  for (const Fabric& rack : racks) blocks.push_back(BlockPerVpod(rack).value());
  const std::string conf = TopologyConf(JoinRacks(blocks).value());
  EXPECT_THAT(conf, testing::EndsWith("\nBlockName=rack1-a Nodes=node[0-5]\n"
                                      "BlockName=rack3-a Nodes=node0.b,node1.b\nBlockSizes=2\n"));
  EXPECT_THAT(conf, HasSubstr("in no block: idle0."));
}

TEST(Sizing, UnitsAsPeopleTypeThem) {
  for (const char* text : {"1.4TB", " 1.4 tb", "1400G", "1400 GBytes", ".0014PB"}) {
    EXPECT_EQ(ParseBytes("", text).value_or(0), 1'400'000'000'000) << text;
  }
  EXPECT_EQ(*ParseBytes("", "80GiB"), uint64_t{80} << 30);
  EXPECT_EQ(*ParseBytes("", "2Ti"), uint64_t{2} << 40);
  for (const char* text : {"600", "1,4TB", "70B", "-1GB", "nanGB", "1.2.3GB", "4XB", "9999PB"}) {
    EXPECT_FALSE(ParseBytes("", text).ok()) << text;
  }
}

TEST(Sizing, IsTheSmallestThatHoldsWholeGroups) {
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    const auto up_to = [&](uint32_t most) { return static_cast<uint32_t>(random() % most + 1); };
    const Workload workload = {up_to(500), up_to(500), up_to(12), up_to(12)};
    uint64_t size = 1;
    while (size * 10 < workload.bytes() || size % workload.tensor_parallel != 0 ||
           size % workload.expert_parallel != 0) {
      ++size;
    }
    EXPECT_EQ(SizeVpod(workload, 10).size, size);
  }
}

TEST(Scheduler, NamesAreValidAndUniqueAcrossRacks) {
  const std::string long_name(62, 'x');
  const Lines parts = {"a", "b", "c", "a-b", "b-c", "a--b", long_name + "1", long_name + "2"};
  std::set<std::string> names;
  for (const std::string& domain : parts) {
    names.insert(SchedulerName(domain));
    for (const std::string& vpod : parts) names.insert(SchedulerName(domain, vpod));
  }
  EXPECT_EQ(names.size(), parts.size() * (parts.size() + 1));
  for (const std::string& name : names) EXPECT_TRUE(IsValidName(name)) << name;
}

TEST(Scheduler, OnlyANodeInOneVpodHasASubDomain) {
  const auto labels = [](const std::string& first, const std::string& second) {
    return FeatureFile({"rack1", "ualoe", {{0, {"0x1", first}}, {1, {"0x2", second}}}});
  };
  EXPECT_THAT(labels("a", "a"), HasSubstr("membership=whole\n"
                                          "accelerator.topograph.run/domain=rack1\n"
                                          "accelerator.topograph.run/sub-domain=rack1-a\n"));
  EXPECT_THAT(labels("", "a"), HasSubstr("membership=partial\n"));
  EXPECT_THAT(labels("a", "b"), HasSubstr("membership=split\n"));
  EXPECT_THAT(labels("a", "b"), Not(HasSubstr("sub-domain")));
  EXPECT_EQ(labels("", "a\nb=c"), labels("", ""));
}

class SchedulerFilesTest : public testing::Test {
 protected:
  ~SchedulerFilesTest() override { fs::remove_all(top_); }

  void Plug(const std::string& device, const std::string& guid) {
    fs::create_directories(top_ / "class" / device);
    std::ofstream(top_ / "class" / device / "guid") << guid << '\n';
  }
  std::string Text(const char* file) const {
    std::ostringstream text;
    text << std::ifstream(top_ / file).rdbuf();
    return text.str();
  }
  ino_t Inode(const char* file) const {
    struct stat about = {};
    stat((top_ / file).c_str(), &about);
    return about.st_ino;
  }

  const fs::path top_ = testing::TempDir() + fmt::format("scheduler-{}", getpid());
  const SchedulerPaths paths_ = {top_ / "nfd", top_ / "cdi", top_ / "class"};
  NodeFacts node_ = {"rack1", "ualoe", {{0, {"0xb", "train"}}, {1, {"0xa", "train"}}}};
};

TEST_F(SchedulerFilesTest, AreWrittenOnlyOnChange) {
  Plug("ualink0", "0xa");
  Plug("ualink1", "0xb");
  ASSERT_TRUE(WriteSchedulerFiles(paths_, node_).ok());
  EXPECT_FALSE(fs::exists(paths_.nfd_directory));
  EXPECT_THAT(absl::StrReplaceAll(Text("cdi/ualink.json"), {{" ", ""}, {"\n", ""}}),
              testing::StartsWith(R"({"cdiVersion":"0.5.0","kind":"ualink/accelerator","devices":[)"
                                  R"({"name":"0","containerEdits":{"deviceNodes":[)"
                                  R"({"path":"/dev/ualink1"}]}},{"name":"0xb",)"));

  const ino_t inode = Inode("cdi/ualink.json");
  fs::create_directory(paths_.nfd_directory);
  ASSERT_TRUE(WriteSchedulerFiles(paths_, node_).ok());
  EXPECT_EQ(Inode("cdi/ualink.json"), inode);
  EXPECT_EQ(Text("nfd/ualink"), FeatureFile(node_));

  node_.accelerators.clear();
  ASSERT_TRUE(WriteSchedulerFiles(paths_, node_).ok());
  EXPECT_TRUE(fs::is_empty(paths_.cdi_directory));
}

TEST_F(SchedulerFilesTest, OneFailureLeavesTheOtherAndNoTemporaryFile) {
  Plug("ualink0", "0xa");
  fs::create_directories(top_ / "nfd/ualink/in-the-way");
  EXPECT_THAT(WriteSchedulerFiles(paths_, node_).ToString(), HasSubstr("nfd/ualink"));
  EXPECT_EQ(std::distance(fs::directory_iterator(top_ / "nfd"), {}), 1);
  EXPECT_THAT(Text("cdi/ualink.json"), HasSubstr("/dev/ualink0"));
}

TEST_F(SchedulerFilesTest, FollowTheNode) {
  fs::create_directories(paths_.nfd_directory);
  SchedulerFiles files(paths_);
  for (const char* vpod : {"train", "serve"}) {
    node_.accelerators[0].vpod = node_.accelerators[1].vpod = vpod;
    files.Update(node_);
    for (int i = 0; i < 2000 && Text("nfd/ualink") != FeatureFile(node_); ++i) usleep(10'000);
    EXPECT_THAT(Text("nfd/ualink"), HasSubstr(vpod));
  }
}

}  // namespace
}  // namespace ualink::ctl
