// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/dot_plan.h"

#include <cgraph.h>

#include <algorithm>
#include <memory>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "cli/ualctl/topology/dot.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr size_t kDeepestNesting = 16;
constexpr size_t kMaxSubgraphs = 4096;
constexpr size_t kMaxAttributes = 64;
constexpr size_t kLongestToken = 4096;

// Splits Graphviz text just far enough to find its punctuation outside strings and comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view Next() {
    while (Take(SkippedLength()).size() > 0) {
    }
    line_of_token_ = line_;
    return Take(TokenLength());
  }
  size_t line() const { return line_of_token_; }

 private:
  std::string_view Take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<size_t>(std::ranges::count(taken, '\n'));
    return taken;
  }

  size_t SkippedLength() const {
    if (rest_.starts_with("/*")) return std::min(rest_.find("*/", 2), rest_.size()) + 2;
    if (rest_.starts_with("//") || rest_.starts_with('#')) return rest_.find('\n');
    return rest_.find_first_not_of(" \t\n");
  }

  size_t TokenLength() const {
    if (rest_.starts_with("--") || rest_.starts_with("->")) return 2;
    size_t length = 1;
    if (rest_.starts_with('"')) {
      while (length < rest_.size() && rest_[length] != '"') length += rest_[length] == '\\' ? 2 : 1;
      return length + 1;
    }
    if (rest_.starts_with('<')) {
      for (int depth = 1; length < rest_.size() && depth > 0; ++length) {
        depth += (rest_[length] == '<') - (rest_[length] == '>');
      }
      return length;
    }
    const auto in_word = [](unsigned char c) {
      return absl::ascii_isalnum(c) || c == '_' || c > 127;
    };
    return std::max<size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin(), 1);
  }

  std::string_view rest_;
  size_t line_ = 1;
  size_t line_of_token_ = 1;
};

bool IsWord(std::string_view token, std::string_view word) {
  return absl::EqualsIgnoreCase(ToAbsl(token), ToAbsl(word));
}

// cgraph keeps no line numbers, and has no limits: one edge between two groups of devices can cost
// it hours. This refuses such input first, and gives the line of each edge.
absl::StatusOr<std::vector<size_t>> PrescanEdges(std::string_view text, const Plan& plan) {
  std::vector<size_t> lines;
  std::set<std::string_view> attributes;
  size_t depth = 0;
  size_t subgraphs = 0;
  bool in_attributes = false;
  Tokens tokens(text);
  const auto refuse = [&](std::string_view problem) {
    return plan.ErrorAt(tokens.line(), problem);
  };
  const auto past = [&](size_t limit, std::string_view what) {
    return refuse(fmt::format("past the limit of {} {}; simplify the plan", limit, what));
  };
  const auto is_edge = [](std::string_view token) { return token == "--" || token == "->"; };
  for (std::string_view last, token; !(token = tokens.Next()).empty(); last = token) {
    if (last.empty() && IsWord(token, "strict")) {
      return refuse("a strict graph merges the cables between two devices; remove the word strict");
    }
    if (last == "}" && depth == 0 && token != ";") {
      return refuse("more follows the graph's closing brace; put every cable in one graph");
    }
    if ((is_edge(token) && last == "}") || (token == "," && !in_attributes) ||
        (is_edge(last) && (token == "{" || IsWord(token, "subgraph")))) {
      return refuse(
          "a group of devices; write each cable as \"device\":\"port\" -- \"device\":\"port\"");
    }
    if (token.size() > kLongestToken) {
      return refuse(fmt::format("a string of more than {} bytes; check the quotes", kLongestToken));
    }
    if (is_edge(token)) lines.push_back(tokens.line());
    if (token == "[" || token == "]") in_attributes = token == "[";
    if (token == "=") attributes.insert(last);
    if (token == "}" && depth > 0) --depth;
    if (token == "{" && ++depth > kDeepestNesting) return past(kDeepestNesting, "nested graphs");
    if (token == "{" && ++subgraphs > kMaxSubgraphs) return past(kMaxSubgraphs, "subgraphs");
    if (attributes.size() > kMaxAttributes) return past(kMaxAttributes, "attribute names");
    if (lines.size() > kMaxPlanCables) return past(kMaxPlanCables, "cables");
  }
  if (depth > 0) return refuse("a brace or a quote is never closed; check that the file is whole");
  return lines;
}

using Graph = std::unique_ptr<Agraph_t, decltype(&agclose)>;

absl::StatusOr<Graph> ReadGraph(const std::string& text, const Plan& plan) {
  // Keeps messages off standard error, for aglasterr.
  agseterr(AGMAX);
  agreadline(1);
  Graph graph(agmemread(text.c_str()), agclose);
  if (graph) return graph;
  const std::unique_ptr<char, decltype(&free)> error(aglasterr(), free);
  const std::string cause(absl::StripAsciiWhitespace(error ? error.get() : "syntax error"));
  return absl::InvalidArgumentError(fmt::format(
      "{}: {}; put each name in plain double quotes, as in \"tray0-sw0\":\"swp1\" -- "
      "\"node0\":\"a0p0\"",
      plan.source, Printable(cause.substr(0, std::min<size_t>(cause.find('\n'), 200)))));
}

// cgraph undoes the escape of a quote, but not that of a backslash.
std::string Unescaped(const char* text) {
  return absl::StrReplaceAll(text ? text : "", {{"\\\\", "\\"}});
}

}  // namespace

bool LooksLikeDot(std::string_view text) {
  Tokens tokens(text);
  std::string_view token = tokens.Next();
  if (IsWord(token, "strict")) token = tokens.Next();
  if (!IsWord(token, "graph") && !IsWord(token, "digraph")) return false;
  // A name that lacks its quotes is several tokens, and cgraph should be the one to say so.
  for (int i = 0; i < 8; ++i) {
    if (tokens.Next() == "{") return true;
  }
  return false;
}

absl::Status ParseDotPlan(const std::string& text, Plan& plan) {
  ASSIGN_OR_RETURN(const std::vector<size_t> lines, PrescanEdges(text, plan));
  ASSIGN_OR_RETURN(const Graph graph, ReadGraph(text, plan));
  std::vector<Agedge_t*> edges;
  for (Agnode_t* node = agfstnode(graph.get()); node; node = agnxtnode(graph.get(), node)) {
    for (Agedge_t* edge = agfstout(graph.get(), node); edge; edge = agnxtout(graph.get(), edge)) {
      edges.push_back(edge);
    }
  }
  std::ranges::sort(edges, {}, [](Agedge_t* edge) -> size_t { return AGSEQ(edge); });

  std::string tail_port = "tailport";
  std::string head_port = "headport";
  for (size_t i = 0; i < std::min(edges.size(), lines.size()); ++i) {
    Agedge_t* edge = edges[i];
    const std::array names = {
        Unescaped(agnameof(agtail(edge))), Unescaped(agget(edge, tail_port.data())),
        Unescaped(agnameof(aghead(edge))), Unescaped(agget(edge, head_port.data()))};
    if (names[1].empty() || names[3].empty()) {
      return plan.ErrorAt(lines[i], fmt::format("{} has no port; write \"device\":\"port\"",
                                                Quoted(names[names[1].empty() ? 0 : 2])));
    }
    RETURN_IF_ERROR(plan.Add(names, lines[i]));
  }
  return absl::OkStatus();
}

std::string WriteDotPlan(std::string_view domain, std::span<const PlannedCable> cables) {
  std::string text = fmt::format("graph {} {{\n", DotString(domain));
  for (const PlannedCable& cable : cables) {
    const auto& [node, device] = cable.ends;
    text += fmt::format("  {}:{} -- {}:{};\n", DotString(device.device), DotString(device.port),
                        DotString(node.device), DotString(node.port));
  }
  return text + "}\n";
}

}  // namespace ualink::ctl
