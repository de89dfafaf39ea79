# SPDX-License-Identifier: Apache-2.0
ual_library(ual_id_list SOURCES id_list.cc DEPS ual_text)

ual_library(ual_fabric
  SOURCES burst.cc change.cc deadlines.cc difference.cc draft.cc drains.cc foreign.cc
          foreign_survey.cc forget.cc hold_down.cc keys.cc layout.cc links.cc losses.cc members.cc model.cc node_intake.cc observer.cc parts.cc
          persistence.cc placement.cc progress.cc reconciler.cc refusal.cc snapshot.cc survey.cc
          switch_intake.cc tables.cc takeover.cc tenancy.cc terms.cc unheard_links.cc views.cc
          vpod_events.cc vpod_health.cc wanted.cc write_gate.cc writes.cc
  DEPS ual_id_list ual_text)
add_custom_command(TARGET ual_fabric POST_BUILD
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:ual_fabric>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_pure.cmake)

ual_test(reconciler_test
  SOURCES changes_test.cc links_test.cc losses_test.cc other_hardware_test.cc reconciler_test.cc
          takeover_test.cc tenants_test.cc
  DEPS ual_testbed)
