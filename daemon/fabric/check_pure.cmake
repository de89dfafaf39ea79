# SPDX-License-Identifier: Apache-2.0
# Fails if LIBRARY uses I/O, a clock, a thread or one of the libraries at the manager's edge.
execute_process(COMMAND ${NM} --undefined-only --demangle ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
set(forbidden
  "grpc|protobuf|sqlite3_|nl_|sd_bus|YAML::|pthread_|std::thread|_clock::now|::Now\\(|ualink::Log"
  "(clock_gettime|gettimeofday|time|[a-z]*sleep|f?open|read|write|socket|rand|getrandom)\n")
list(JOIN forbidden "| U " forbidden)
if(symbols MATCHES "[^\n]*(${forbidden})")
  file(REMOVE ${LIBRARY})
  message(FATAL_ERROR "daemon/fabric must stay pure logic, but it uses: ${CMAKE_MATCH_0}")
endif()
