# SPDX-License-Identifier: Apache-2.0
# find_package(ualink) gives the target ualink::ualink.
include(${CMAKE_CURRENT_LIST_DIR}/ualink-targets.cmake)
