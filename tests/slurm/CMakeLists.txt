# SPDX-License-Identifier: Apache-2.0
ual_script_test(slurm_jobs_test ${CMAKE_CURRENT_SOURCE_DIR}/run)
