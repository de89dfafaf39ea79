# SPDX-License-Identifier: Apache-2.0
ual_library(ual_tls
  SOURCES certificates.cc credentials.cc identity.cc transport.cc trust.cc tunnel.cc
  DEPS ual_common OpenSSL::SSL)

ual_library(ual_authority SOURCES authority.cc DEPS ual_common ual_tls)
