# SPDX-License-Identifier: Apache-2.0
ual_program(ualgnmi SOURCES ualgnmi.cc DEPS ual_common ual_gnmi grpc_gnmi)
ual_program(ualframe SOURCES ualframe.cc DEPS ual_common ual_oc_model)
