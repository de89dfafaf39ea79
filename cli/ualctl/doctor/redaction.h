// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

namespace ualink::ctl {

// Takes out private keys in PEM form, passwords in URLs, and whatever follows a name such as
// "password" or "api_key" and a ':' or '=': the rest of the line, and lines indented under it.
std::string Redact(std::string_view text);

// The same for each string, and for each value with such a name. The result is still JSON.
std::string RedactJson(std::string_view json);

// For a line of a list that ualctl prints as JSON, an item a line.
std::string RedactJsonLine(std::string_view line);

}  // namespace ualink::ctl
