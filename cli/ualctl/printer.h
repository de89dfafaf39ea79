// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/ualctl/record.h"
#include "cli/ualctl/table.h"

namespace ualink::ctl {

enum class Format { kTable, kJson };

struct Column {
  std::string heading;
  std::string field;
  bool count_only = false;  // show the length of a list, not its items
  bool only_if_used =
      false;  // leave it out unless a row has something in it, so that it stands out
};

// Writes every result of ualctl, as a table or as JSON, from the same records.
class Printer {
 public:
  // A list that is still being fetched. It keeps text, not records, which are many times larger,
  // and nothing is written until it is whole, so that a failure leaves no half of an array.
  struct List {
    std::span<const Column> columns;
    std::vector<Row> rows;
    std::string json;

    void Append(List other);
  };

  Printer(std::ostream& out, Format format, Terminal terminal)
      : out_(out), format_(format), terminal_(terminal) {}
  Printer(const Printer&) = default;
  virtual ~Printer() = default;

  virtual void Add(List& list, const Record& record) const;
  virtual void PrintList(List list);
  // A list of one.
  void PrintItem(std::span<const Column> columns, const Record& record);
  void PrintObject(const Record& record);
  void PrintStatus(const Record& status);
  // What a change did: people get the sentence, scripts the record.
  void PrintOutcome(const Record& record, std::string_view sentence);
  // For people only: what a change does to each vPod.
  void PrintDifferences(const Record& differences);
  void PrintLosses(const Record& losses);
  // One line, in either format.
  void PrintEvent(const Record& event);

 private:
  void PrintFields(const Record& record, std::vector<Row> fields);

  std::ostream& out_;
  Format format_;
  Terminal terminal_;
};

// The first of the problems that `status` lists, and how many follow. Empty if there are none.
std::string FirstProblem(const Record& status);

}  // namespace ualink::ctl
