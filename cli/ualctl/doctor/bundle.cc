// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/bundle.h"

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "cli/ualctl/doctor/local.h"
#include "cli/ualctl/doctor/redaction.h"
#include "common/base/address.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace ualink::ctl {
namespace {

namespace fs = std::filesystem;

absl::Status ScratchError(std::string_view cause) {
  return absl::FailedPreconditionError(
      fmt::format("cannot write temporary files: {}; set TMPDIR to a place with room", cause));
}

absl::StatusOr<fs::path> MakeScratch() {
  std::error_code error;
  std::string path = fs::temp_directory_path(error) / "ualctl-XXXXXX";
  if (error) return ScratchError(error.message());
  if (mkdtemp(path.data()) == nullptr) return ScratchError(std::strerror(errno));
  return fs::path(path);
}

// Passes each line on without its secrets, so that none is ever written to the disk.
class LineRedactor : public std::streambuf {
 public:
  explicit LineRedactor(std::ostream& out) : out_(out) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    std::string_view rest(text, static_cast<size_t>(size));
    for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      out_ << RedactJsonLine(line_.append(rest.substr(0, end))) << '\n';
      line_.clear();
    }
    line_.append(rest);
    return size;
  }
  int overflow(int letter) override {
    const char one = traits_type::to_char_type(letter);
    xsputn(&one, 1);
    return letter;
  }

  std::ostream& out_;
  std::string line_;
};

}  // namespace

Bundle::Bundle(const std::string& name) : name_(name), scratch_(MakeScratch()) {}

Bundle::~Bundle() {
  std::error_code ignored;
  if (scratch_.ok()) fs::remove_all(*scratch_, ignored);
}

absl::Status Bundle::Write(const std::string& path,
                           const std::function<absl::Status(std::ostream&)>& print) const {
  RETURN_IF_ERROR(scratch_.status());
  const fs::path target = *scratch_ / name_ / path;
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  std::ofstream file(target);
  absl::Status status = print(file);
  if (status.ok() && !file.flush()) status = ScratchError(std::strerror(errno));
  if (!status.ok()) fs::remove(target, error);
  return status;
}

absl::Status Bundle::Write(const std::string& path, const std::string& text) const {
  return Write(path, [&](std::ostream& file) {
    file << text;
    return absl::OkStatus();
  });
}

void Bundle::Add(const std::string& path, const absl::StatusOr<std::string>& text) {
  if (!text.ok()) return Note(path, text.status());
  Note(path, Write(path, path.ends_with(".json") ? RedactJson(*text) : Redact(*text)));
}

void Bundle::AddList(const std::string& path,
                     const std::function<absl::Status(std::ostream&)>& print) {
  Note(path, Write(path, [&](std::ostream& file) {
         LineRedactor redactor(file);
         std::ostream redacted(&redactor);
         return print(redacted);
       }));
}

void Bundle::Note(const std::string& path, const absl::Status& status) {
  if (status.ok()) {
    files_.push_back(Printable(path));
  } else {
    missing_.push_back(Printable(fmt::format("{}: {}", path, status)));
  }
}

absl::StatusOr<std::string> Bundle::Pack() {
  std::string manifest = fmt::format("Made by ualctl {} on {} at {}.\n\nContents:\n", Version(),
                                     HostName(), TimeStamp());
  for (const std::string& file : files_) manifest += fmt::format("  {}\n", file);
  if (!missing_.empty()) manifest += "\nCould not get:\n";
  for (const std::string& line : missing_) manifest += fmt::format("  {}\n", line);
  RETURN_IF_ERROR(Write("MANIFEST", manifest));
  return Capture({"tar", "--create", "--use-compress-program=gzip --fast", "--file=-",
                  "--sort=name", "--mode=go=", "--owner=0", "--group=0", "--directory", *scratch_,
                  name_});
}

absl::StatusOr<std::string> ReadTail(const fs::path& path, size_t limit) {
  std::error_code error;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    return absl::FailedPreconditionError(fmt::format("{} is not a regular file", path.string()));
  }
  std::ifstream file(path);
  if (!file) return absl::NotFoundError(fmt::format("{}: {}", path.string(), std::strerror(errno)));
  const uintmax_t size = fs::file_size(path, error);
  const bool cut = !error && size > limit;
  if (cut) file.seekg(static_cast<std::streamoff>(size - limit));
  // Files of the kernel's do not know their size.
  std::string text;
  char buffer[1 << 16];
  while (text.size() < limit && file.read(buffer, sizeof buffer).gcount() > 0) {
    text.append(buffer, file.gcount());
  }
  if (cut) text.replace(0, text.find('\n'), "[earlier lines are left out]");
  return text;
}

}  // namespace ualink::ctl
