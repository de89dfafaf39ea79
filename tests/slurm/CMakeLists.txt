# SPDX-License-Identifier: Apache-2.0
add_test(NAME slurm_jobs_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_tests_properties(slurm_jobs_test PROPERTIES
  TIMEOUT 600
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
