// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "absl/strings/str_split.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/command_line.h"
#include "cli/ualctl/printer.h"
#include "cli/ualctl/table.h"

namespace ualink::ctl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

absl::StatusOr<Invocation> Parse(const std::string& line) {
  return ParseCommandLine(absl::StrSplit(line, ' ', absl::SkipEmpty()));
}

template <typename Kind>
Kind ParseAs(const std::string& line) {
  return std::get<Kind>(Parse(line).value().command);
}

TEST(CommandLine, HasDefaults) {
  unsetenv("UALCTL_SERVER");
  const Invocation invocation = Parse("status").value();
  EXPECT_EQ(invocation.server.text, "unix:/run/ualink/ualfmd.sock");
  EXPECT_EQ(invocation.timeout, absl::Seconds(30));
  EXPECT_EQ(invocation.format, Format::kTable);
}

TEST(CommandLine, TakesGlobalOptionsAnywhere) {
  for (const char* line : {"-o json --timeout 2.5 --server unix:x link show 1/2",
                           "link -o JSON show --timeout=2500ms 1/2 --server=unix:x",
                           "-o table link show 1/2 --output json --timeout 2.5s --server unix:x"}) {
    SCOPED_TRACE(line);
    const Invocation invocation = Parse(line).value();
    EXPECT_EQ(invocation.server.text, "unix:x");
    EXPECT_EQ(invocation.timeout, absl::Milliseconds(2500));
    EXPECT_EQ(invocation.format, Format::kJson);
    EXPECT_EQ(std::get<ShowCommand>(invocation.command).key.at(1).text, "2");
  }
}

TEST(CommandLine, NeedsInsecureForAnotherMachine) {
  EXPECT_THAT(Parse("status --server rack.example:50051").status().ToString(),
              HasSubstr("--insecure"));
  EXPECT_TRUE(Parse("status --server rack.example:50051 --insecure").ok());
}

TEST(CommandLine, WaitsForOneAcceleratorUnlessTold) {
  EXPECT_EQ(ParseAs<StatusCommand>("status --wait").expect_accelerators, 1U);
  EXPECT_EQ(ParseAs<StatusCommand>("status --wait --expect-accels 0").expect_accelerators, 0U);
  EXPECT_EQ(ParseAs<StatusCommand>("status --wait --expect-accels 072").expect_accelerators, 72U);
}

TEST(CommandLine, JoinsAnIdListThatTheShellSplit) {
  for (const char* line :
       {"vpod create a --accels 0-2, 5 -o json", "vpod create --accels 0 - 2 5 a -o json",
        "vpod create a --accels 5 --accels 0-2", "vpod create --accels 0-2,5 -- a"}) {
    SCOPED_TRACE(line);
    const auto command = ParseAs<CreateVpodCommand>(line);
    EXPECT_EQ(command.name, "a");
    EXPECT_THAT(command.accelerators, ElementsAre(0, 1, 2, 5));
  }
}

TEST(CommandLine, AllowsAVpodNamedLikeACommand) {
  for (const std::string name : {"status", "list", "vpod", "42"}) {
    EXPECT_EQ(ParseAs<CreateVpodCommand>("vpod create " + name + " --size 1").name, name);
    EXPECT_EQ(ParseAs<DeleteVpodCommand>("vpod delete " + name).name, name);
  }
}

TEST(CommandLine, SplitsALabelAtItsFirstEquals) {
  EXPECT_THAT(ParseAs<CreateVpodCommand>("vpod create --label a=b=c --label d= x --size 1").labels,
              ElementsAre(Pair("a", "b=c"), Pair("d", "")));
}

TEST(CommandLine, NamesEachMistake) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"", "the object is missing; use one of status, accel,"},
      {"gpu list", "unknown object \"gpu\"; use one of status, accel,"},
      {"vpod", "the verb is missing; use one of list, show, create, delete"},
      {"tray delete tray0", "unknown verb \"delete\"; use one of list, show"},
      {"vpod list --all", "unknown option \"--all\"; see ualctl vpod list --help"},
      {"vpod delete a b", "unexpected argument \"b\"; see ualctl vpod delete --help"},
      {"status vpod list", "unexpected argument \"vpod\""},
      {"vpod show", "NAME is required; see ualctl vpod show --help"},
      {"link show 5", "link \"5\": write ACCEL/PORT, such as 5/3"},
      {"status --expect-accels 8", "--expect-accels requires --wait"},
      {"status -o xml", "-o \"xml\": use table or json"},
      {"status --timeout 0", "above 0"},
      {"status --timeout nan", "above 0"},
      {"status --timeout inf", "up to 86400"},
      {"status --server /run/x.sock", "write unix:PATH or HOST:PORT"},
      {"vpod create a", "either --accels LIST or --size N"},
      {"vpod create a --size 1 --accels 0", "either --accels LIST or --size N"},
      {"vpod create a --size", "--size takes exactly one value; see"},
      {"vpod create a --size 1 --size 2", "--size takes exactly one value; see"},
      {"vpod create a --size 0", "--size \"0\": give a whole number, 1 or more"},
      {"vpod create a --size -1", "--size \"-1\": give a whole number"},
      {"vpod create a --size 4294967297", "too large"},
      {"vpod create a --size 1 --label x", "write KEY=VALUE"},
      {"vpod create a --size 1 --label x=1 --label x=2", "given twice"},
      {"vpod show caf\xe9", "\"caf\\xe9\": it is not UTF-8"},
  };
  for (const auto& [line, message] : mistakes) {
    const absl::Status status = Parse(line).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << line;
    EXPECT_THAT(std::string(status.message()), HasSubstr(message)) << line;
  }
}

TEST(CommandLine, RefusesAnEmptyGuardOrFilter) {
  EXPECT_THAT(ParseCommandLine({"vpod", "delete", "a", "--etag", ""}).status().ToString(),
              HasSubstr("--etag is empty; see ualctl vpod delete --help"));
  EXPECT_FALSE(ParseCommandLine({"accel", "list", "--vpod", ""}).ok());
}

// Walks the help of every command: each fits 80 columns and has examples, which parse.
void CheckHelp(const std::string& command) {
  const std::string help = Parse(command + " --help").value().help;
  EXPECT_THAT(help, HasSubstr("Usage: ualctl" + command + " "));
  EXPECT_THAT(help, HasSubstr("Examples:\n  ualctl "));
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(help, '\n'))) {
    EXPECT_LE(line.size(), 80U) << line;
    if (line.starts_with("  ualctl ")) {
      EXPECT_TRUE(Parse(line.substr(9)).ok()) << line;
    }
  }
}

TEST(CommandLine, HelpFitsAndItsExamplesParse) {
  for (const char* command : {"", " status", " vpod create", " vpod delete"}) CheckHelp(command);
  for (const ObjectKind& kind : ObjectKinds()) {
    for (const char* verb : {"", " list", " show"}) CheckHelp(" " + kind.noun + verb);
  }
}

TEST(Cells, FoldsNames) {
  EXPECT_EQ(FoldNames({"node0", "node1"}), "node0, node1");
  EXPECT_EQ(FoldNames({"node0", "node1", "node2", "node10", "spare"}), "node[0-2,10], spare");
  EXPECT_EQ(FoldNames({"a0", "b1", "b2", "b3"}), "a0, b[1-3]");
  EXPECT_EQ(FoldNames({"n07", "n08", "n09"}), "n07, n08, n09");
}

TEST(Cells, GivesUnits) {
  EXPECT_EQ(FormatField("memory_bytes", 432000000000).text, "432 GB");
  EXPECT_EQ(FormatField("speed_mbps", 400000).text, "400G");
  EXPECT_EQ(FormatField("speed_mbps", 2500).text, "2.5G");
  EXPECT_EQ(FormatField("speed_mbps", 0).text, "-");
  EXPECT_EQ(FormatField("slot", 0).text, "0");
}

TEST(Cells, TellsLabelsFromCounts) {
  EXPECT_EQ(FormatField("links", {{"up", 30}, {"total", 36}}).text, "30/36 up");
  EXPECT_EQ(FormatField("labels", {{"up", "a"}, {"total", "b"}}).text, "up=a, total=b");
}

TEST(Cells, ColoursStatesButNotNames) {
  EXPECT_EQ(FormatField("state", "down").tone, Tone::kAlarm);
  EXPECT_EQ(FormatField("health", "degraded").tone, Tone::kWarning);
  EXPECT_EQ(FormatField("health", "healthy").tone, Tone::kPlain);
  EXPECT_EQ(FormatField("name", "down").tone, Tone::kPlain);
}

TEST(Cells, SummarisesManyDevicesOnOneLine) {
  Record conditions;
  for (int i = 0; i < 256; ++i) {
    conditions.push_back({{"name", "node" + std::to_string(i)}, {"detail", "silent"}});
  }
  EXPECT_EQ(SummariseConditions(conditions), "node[0-255]: silent");
  for (const char* name : {"a", "b", "c"}) conditions.push_back({{"name", name}, {"detail", name}});
  EXPECT_EQ(SummariseConditions(conditions), "node[0-255]: silent; a: a; b: b; 259 devices in all");
}

TEST(Table, CutsTheWidestColumnButNeverTheFirst) {
  const std::vector<Row> rows = {{{"NAME"}, {"WHY"}, {"N"}},
                                 {{"a-very-long-name-indeed"}, {"there is no carrier"}, {"1"}}};
  EXPECT_EQ(LayOutTable(rows, {}),
            "NAME                     WHY                  N\n"
            "a-very-long-name-indeed  there is no carrier  1\n");
  EXPECT_EQ(LayOutTable(rows, {.width = 40}),
            "NAME                     WHY           N\n"
            "a-very-long-name-indeed  there is ...  1\n");
  EXPECT_THAT(LayOutTable(rows, {.width = 1}), HasSubstr("a-very-long-name-indeed  there i...  1"));
}

TEST(Table, ColourDoesNotMoveColumns) {
  const std::vector<Row> rows = {{{"STATE"}, {"N"}}, {{"down", Tone::kAlarm}, {"1"}}};
  EXPECT_EQ(LayOutTable(rows, {.colour = true}), "STATE  N\n\x1b[1;31mdown\x1b[0m   1\n");
  EXPECT_EQ(LayOutTable(rows, {}), "STATE  N\ndown   1\n");
}

TEST(Table, WrapsFieldsWithoutLoss) {
  const std::vector<Row> rows = {{{"ids"}, {"100,102,104,106"}},
                                 {{"why"}, {"no link at all"}},
                                 {{"guid"}, {"0123456789abcdef"}}};
  EXPECT_EQ(LayOutFields(rows, {.width = 16}),
            "ids   100,102,\n      104,106\n"
            "why   no link\n      at all\n"
            "guid  0123456789\n      abcdef\n");
}

std::string PrintList(Format format, const std::vector<Record>& records) {
  const Column columns[] = {{"NAME", "name"}, {"DETAIL", "detail"}};
  std::ostringstream out;
  Printer printer(out, format, {});
  Printer::List list{.columns = columns};
  for (const Record& record : records) printer.Add(list, record);
  printer.PrintList(list);
  return out.str();
}

TEST(Printer, PrintsAListAsOneArray) {
  EXPECT_EQ(PrintList(Format::kJson, {}), "[]\n");
  EXPECT_EQ(PrintList(Format::kJson, {{{"name", "a"}}, {{"name", "b"}}}),
            "[\n  {\"name\":\"a\"},\n  {\"name\":\"b\"}\n]\n");
}

TEST(Printer, ShowsTheDetailColumnOnlyIfUsed) {
  const Record fine = {{"name", "a"}, {"detail", ""}};
  const Record broken = {{"name", "b"}, {"detail", "no carrier"}};
  EXPECT_EQ(PrintList(Format::kTable, {fine}), "NAME\na\n");
  EXPECT_EQ(PrintList(Format::kTable, {fine, broken}), "NAME  DETAIL\na     -\nb     no carrier\n");
}

TEST(Printer, KeepsControlCharactersFromTheTerminal) {
  const Record record = {{"name", "a\x1b[2J"}, {"detail", "\xc2\x9b\x7f\nb"}};
  EXPECT_EQ(PrintList(Format::kTable, {record}),
            "NAME      DETAIL\na\\x1b[2J  \\xc2\\x9b\\x7f\\x0ab\n");
  EXPECT_THAT(PrintList(Format::kJson, {record}),
              HasSubstr(R"({"name":"a\u001b[2J","detail":"\u009b\u007f\nb"})"));
}

}  // namespace
}  // namespace ualink::ctl
