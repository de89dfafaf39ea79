# SPDX-License-Identifier: Apache-2.0
find_package(ZLIB REQUIRED)

ual_library(ual_store
  SOURCES backup.cc directory_lock.cc records.cc sqlite_store.cc store.cc
  DEPS ual_text proto_store SQLite::SQLite3 ZLIB::ZLIB)

ual_test(store_test SOURCES store_test.cc DEPS ual_store)
