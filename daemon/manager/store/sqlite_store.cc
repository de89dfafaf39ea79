// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/sqlite_store.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <mutex>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "daemon/manager/store/directory_lock.h"

namespace ualink {
namespace {

namespace fs = std::filesystem;

constexpr int kApplicationId = 0x55414c46;  // "UALF"
constexpr int kSchemaVersion = 1;
// Long enough for somebody's backup of the file to finish.
constexpr int kBusyTimeoutMs = 2000;

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

absl::Status LastError(sqlite3* database) { return absl::InternalError(sqlite3_errmsg(database)); }

absl::StatusOr<Database> Open(const fs::path& path, int flags) {
  sqlite3* handle = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &handle, flags, nullptr);
  Database database(handle, sqlite3_close);
  if (result != SQLITE_OK) return LastError(handle);
  sqlite3_busy_timeout(handle, kBusyTimeoutMs);
  return database;
}

absl::Status Execute(sqlite3* database, const std::string& sql) {
  if (sqlite3_exec(database, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK) return {};
  return LastError(database);
}

absl::StatusOr<Statement> Prepare(sqlite3* database, const char* sql) {
  sqlite3_stmt* handle = nullptr;
  if (sqlite3_prepare_v2(database, sql, -1, &handle, nullptr) != SQLITE_OK) {
    return LastError(database);
  }
  return Statement(handle, sqlite3_finalize);
}

std::string Column(const Statement& statement, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement.get(), index));
  return bytes ? std::string(bytes, sqlite3_column_bytes(statement.get(), index)) : "";
}

absl::StatusOr<std::string> QueryOne(sqlite3* database, const char* sql) {
  ASSIGN_OR_RETURN(const Statement statement, Prepare(database, sql));
  if (sqlite3_step(statement.get()) != SQLITE_ROW) return LastError(database);
  return Column(statement, 0);
}

// SQLite checks its pages' structure, but would not notice a changed byte inside a value.
int64_t Checksum(const std::string& key, const std::string& value) {
  uLong sum = 0;
  for (const std::string* part : {&key, &value}) {
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part->data()), part->size());
  }
  return static_cast<int64_t>(sum);
}

// The row is a key, a value and their checksum.
absl::Status TakeRow(const Statement& row, Store::Contents& contents) {
  std::string key = Column(row, 0);
  std::string value = Column(row, 1);
  if (sqlite3_column_int64(row.get(), 2) != Checksum(key, value)) {
    return absl::DataLossError(fmt::format("record {} fails its checksum", Quoted(key)));
  }
  contents.emplace(std::move(key), std::move(value));
  return absl::OkStatus();
}

// The text must outlive the statement's run.
void BindText(sqlite3_stmt* statement, int index, std::string_view text) {
  sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

// The file gets its name only when it is whole, so an empty one under that name is a damaged one.
absl::Status Create(const fs::path& path) {
  const fs::path draft = fs::path(path) += ".new";
  unlink(draft.c_str());
  {
    ASSIGN_OR_RETURN(const Database database,
                     Open(draft, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
    RETURN_IF_ERROR(
        Execute(database.get(),
                fmt::format("PRAGMA journal_mode = MEMORY; BEGIN;"
                            "PRAGMA application_id = {}; PRAGMA user_version = {};"
                            "CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL,"
                            " checksum INTEGER NOT NULL); COMMIT",
                            kApplicationId, kSchemaVersion)));
  }
  const UniqueFd directory(open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (rename(draft.c_str(), path.c_str()) != 0 || fsync(directory.get()) != 0) {
    return absl::InternalError(std::strerror(errno));
  }
  return absl::OkStatus();
}

absl::Status CheckFile(sqlite3* database, const std::string& path) {
  const auto application = QueryOne(database, "PRAGMA application_id");
  if (!application.ok()) return Unreadable(path, std::string(application.status().message()));
  if (*application != std::to_string(kApplicationId)) {
    return Unreadable(path, "it is empty, or not a database of ualfmd");
  }
  const std::string version = QueryOne(database, "PRAGMA user_version").value_or("unknown");
  if (version != std::to_string(kSchemaVersion)) {
    return TooNew(path, fmt::format("schema {}; this one knows {}", version, kSchemaVersion));
  }
  const auto verdict = QueryOne(database, "PRAGMA integrity_check(1)");
  if (!verdict.ok()) return Unreadable(path, std::string(verdict.status().message()));
  return *verdict == "ok" ? absl::OkStatus() : Unreadable(path, Printable(*verdict));
}

class SqliteStore final : public Store {
 public:
  SqliteStore(UniqueFd lock, Database database, std::string path)
      : lock_(std::move(lock)), database_(std::move(database)), path_(std::move(path)) {}

  absl::StatusOr<Contents> Load() override {
    absl::StatusOr<Contents> contents = ReadState();
    if (!contents.ok()) return Unreadable(path_, std::string(contents.status().message()));
    return contents;
  }

  absl::StatusOr<Contents> ReadHistory(const std::string& from,
                                       const std::string& end) const override {
    const std::lock_guard lock(mutex_);
    absl::StatusOr<Contents> contents = ReadRange(from, end);
    if (contents.ok()) return contents;
    return absl::InternalError(fmt::format(
        "{}: cannot read the history ({}); check the disk's health", path_, contents.status()));
  }

  absl::Status Commit(const Batch& batch) override {
    const std::lock_guard lock(mutex_);
    const absl::Status written = WriteAll(batch);
    if (written.ok()) return written;
    // After some errors SQLite has rolled back already.
    Execute(database_.get(), "ROLLBACK").IgnoreError();
    return absl::InternalError(fmt::format(
        "{}: cannot write ({}); check the disk's free space and health", path_, written));
  }

  std::string location() const override { return path_; }

 private:
  absl::StatusOr<Contents> ReadState() {
    ASSIGN_OR_RETURN(const Statement rows, Prepare(database_.get(),
                                                   "SELECT key, value, checksum FROM records"
                                                   " WHERE substr(key, 1, length(?1)) != ?1"));
    BindText(rows.get(), 1, kHistoryPrefix);
    Contents contents;
    int result = SQLITE_OK;
    while ((result = sqlite3_step(rows.get())) == SQLITE_ROW) {
      RETURN_IF_ERROR(TakeRow(rows, contents));
    }
    if (result != SQLITE_DONE) return LastError(database_.get());
    return contents;
  }

  // One damaged record must not hide the rest of the history.
  absl::StatusOr<Contents> ReadRange(const std::string& from, const std::string& end) const {
    ASSIGN_OR_RETURN(const Statement rows, Prepare(database_.get(),
                                                   "SELECT key, value, checksum FROM records"
                                                   " WHERE key >= ? AND key < ? ORDER BY key"));
    BindText(rows.get(), 1, from);
    BindText(rows.get(), 2, end);
    Contents contents;
    while (std::ssize(contents) < kRecordsInRead) {
      const int result = sqlite3_step(rows.get());
      if (result == SQLITE_DONE) break;
      if (result != SQLITE_ROW) return LastError(database_.get());
      if (const absl::Status taken = TakeRow(rows, contents); !taken.ok()) {
        LogWarning("{}: {}, and is left out of the history", path_, taken);
      }
    }
    return contents;
  }

  absl::Status WriteAll(const Batch& batch) {
    sqlite3* database = database_.get();
    RETURN_IF_ERROR(Execute(database, "BEGIN IMMEDIATE"));
    ASSIGN_OR_RETURN(const Statement put,
                     Prepare(database, "INSERT OR REPLACE INTO records VALUES (?, ?, ?)"));
    ASSIGN_OR_RETURN(const Statement erase, Prepare(database, "DELETE FROM records WHERE key = ?"));
    for (const auto& [key, value] : batch) {
      sqlite3_stmt* statement = value ? put.get() : erase.get();
      BindText(statement, 1, key);
      if (value) {
        sqlite3_bind_blob64(statement, 2, value->data(), value->size(), SQLITE_STATIC);
        sqlite3_bind_int64(statement, 3, Checksum(key, *value));
      }
      if (sqlite3_step(statement) != SQLITE_DONE) return LastError(database);
      sqlite3_reset(statement);
    }
    return Execute(database, "COMMIT");
  }

  UniqueFd lock_;
  mutable std::mutex mutex_;  // So that no reader sees half of a commit.
  Database database_;
  std::string path_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const fs::path& directory) {
  ASSIGN_OR_RETURN(UniqueFd lock, LockDirectory(directory));
  const fs::path path = directory / "state.db";
  std::error_code ignored;
  if (fs::symlink_status(path, ignored).type() == fs::file_type::not_found) {
    if (const absl::Status created = Create(path); !created.ok()) {
      return absl::InternalError(fmt::format(
          "{}: cannot create it ({}); check the disk's free space", path.string(), created));
    }
  }
  absl::StatusOr<Database> database = Open(path, SQLITE_OPEN_READWRITE);
  if (!database.ok()) return Unreadable(path, std::string(database.status().message()));
  RETURN_IF_ERROR(CheckFile(database->get(), path));
  // With a rollback journal, the one file has every acknowledged change, and can be copied alone.
  RETURN_IF_ERROR(
      Execute(database->get(), "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL"));
  return std::make_unique<SqliteStore>(std::move(lock), *std::move(database), path);
}

}  // namespace ualink
