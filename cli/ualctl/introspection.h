// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

// What ualctl tells about itself, to the shell's completion and to the maker of its manual page.
namespace ualink::ctl {

// The candidates for the last of `words`, or only ":files" where a file's name belongs. A manager
// that is absent or slow gives no names, and no error.
std::vector<std::string> Complete(std::vector<std::string> words);

// Every command's help, as one JSON array.
std::string DescribeCommands();

}  // namespace ualink::ctl
