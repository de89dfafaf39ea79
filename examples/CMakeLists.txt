# SPDX-License-Identifier: Apache-2.0
add_executable(example_message message.c)
target_link_libraries(example_message PRIVATE ualink)
