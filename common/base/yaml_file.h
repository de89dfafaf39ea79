// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace ualink {

// A mapping in a YAML file. Keys match in any letter case, with '-' or ' ' for '_'. Each getter
// takes a fallback for an absent key; without one the key is required. After a mistake the getters
// return something harmless, and ReadYamlFile reports the first mistake with file, line and key.
class YamlMap {
 public:
  struct Range {
    int64_t min;
    int64_t max;
  };
  using Reader = std::function<void(YamlMap&)>;

  std::string String(std::string_view key, const std::optional<std::string>& fallback = {});
  // A string that passes IsValidName.
  std::string Name(std::string_view key, const std::optional<std::string>& fallback = {});
  int64_t Integer(std::string_view key, Range range, std::optional<int64_t> fallback = {});
  // true, yes or on; false, no or off.
  bool Boolean(std::string_view key, std::optional<bool> fallback = {});
  // A whole number with a decimal prefix and an optional `unit`: 400G, "432 GB", 1.5TB.
  uint64_t Quantity(std::string_view key, std::string_view unit,
                    std::optional<uint64_t> fallback = {});
  // A list of strings; a single string is a list of one, and an absent key a list of none.
  std::vector<std::string> Strings(std::string_view key);
  // Calls `read` for each mapping of a list, which may be absent. It stops after a mistake.
  void ForEach(std::string_view key, const Reader& read);
  // A mapping of the user's own keys to plain values, both exactly as written. It may be absent.
  std::map<std::string, std::string> Mapping(std::string_view key);

  bool Has(std::string_view key);
  // The key is there, with nothing after it.
  bool IsBlank(std::string_view key);
  // Records a mistake in the value of `key`. `problem` gives the cause and the next step.
  void Refuse(std::string_view key, std::string_view problem);

  struct State;
  explicit YamlMap(State& state) : state_(state) {}

 private:
  State& state_;
};

inline constexpr size_t kMaxYamlFileBytes = 1 << 20;

// Calls `read` with the file's top mapping. A key that `read` never asked for is a mistake.
absl::Status ReadYamlFile(const std::string& path, const YamlMap::Reader& read);
// The same for a file that has been read, and that messages call `name`.
absl::Status ReadYamlText(const std::string& name, const std::string& text,
                          const YamlMap::Reader& read);

}  // namespace ualink
