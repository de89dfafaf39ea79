# SPDX-License-Identifier: Apache-2.0
find_package(ZLIB REQUIRED)

ual_library(ual_store
  SOURCES backup.cc directory_lock.cc election.cc records.cc sqlite_store.cc store.cc
  DEPS ual_text proto_store OpenSSL::Crypto SQLite::SQLite3 ZLIB::ZLIB)

ual_library(ual_etcd
  SOURCES etcd/client.cc etcd/election.cc etcd/fenced_store.cc etcd/lease.cc etcd/mirror.cc
          etcd/pieces.cc etcd/url.cc
  DEPS grpc_etcd proto_etcd_values ual_channel ual_store)

ual_test(store_test SOURCES store_test.cc DEPS ual_store)
