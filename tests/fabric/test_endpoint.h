// SPDX-License-Identifier: Apache-2.0
// One libfabric endpoint of the provider, opened as a program would.
#pragma once

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace ualink {

inline void Must(ssize_t result, int line = __builtin_LINE()) {
  if (result != 0) {
    throw std::runtime_error("line " + std::to_string(line) + ": " + fi_strerror(-result));
  }
}

class TestEndpoint {
 public:
  using Name = std::array<char, 32>;
  using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

  // Null if the provider offers nothing.
  static Info Query(int accelerator, uint64_t caps) {
    setenv("FI_UALINK_ACCEL", accelerator < 0 ? "" : std::to_string(accelerator).c_str(), 1);
    const Info hints(fi_allocinfo(), fi_freeinfo);
    hints->caps = caps;
    hints->fabric_attr->prov_name = strdup("ualink");
    hints->domain_attr->mr_mode = FI_MR_PROV_KEY | FI_MR_ALLOCATED;
    fi_info* info = nullptr;
    fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &info);
    return {info, fi_freeinfo};
  }

  explicit TestEndpoint(int accelerator, uint64_t caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC |
                                                         FI_DIRECTED_RECV | FI_SOURCE) {
    const Info info = Query(accelerator, caps);
    Must(info ? 0 : -FI_ENODATA);
    fi_av_attr av_attributes = {};
    fi_cq_attr cq_attributes = {.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD};
    fi_cntr_attr counter_attributes = {.wait_obj = FI_WAIT_UNSPEC};
    Must(fi_fabric(info->fabric_attr, &fabric, nullptr));
    Must(fi_domain(fabric, info.get(), &domain, nullptr));
    Must(fi_av_open(domain, &av_attributes, &av, nullptr));
    Must(fi_cq_open(domain, &cq_attributes, &cq, nullptr));
    Must(fi_cntr_open(domain, &counter_attributes, &writes, nullptr));
    Must(fi_endpoint(domain, info.get(), &ep, nullptr));
    Must(fi_ep_bind(ep, &av->fid, 0));
    Must(fi_ep_bind(ep, &cq->fid, FI_TRANSMIT | FI_RECV));
    Must(fi_ep_bind(ep, &writes->fid, FI_WRITE));
    Must(fi_enable(ep));
    all.push_back(this);
  }

  TestEndpoint(const TestEndpoint&) = delete;

  ~TestEndpoint() {
    all.remove(this);
    for (fid_mr* region : regions) fi_close(&region->fid);
    for (fid_t object : {&ep->fid, &writes->fid, &cq->fid, &av->fid, &domain->fid, &fabric->fid}) {
      if (fi_close(object) != 0) std::abort();
    }
  }

  Name name() const {
    Name name;
    size_t length = name.size();
    Must(fi_getname(&ep->fid, name.data(), &length));
    return name;
  }

  fi_addr_t Insert(const Name& name) {
    fi_addr_t index = 0;
    fi_av_insert(av, name.data(), 1, &index, 0, nullptr);
    return index;
  }

  uint64_t Register(void* memory, size_t length,
                    uint64_t access = FI_REMOTE_READ | FI_REMOTE_WRITE) {
    fid_mr* region = nullptr;
    Must(fi_mr_reg(domain, memory, length, access, 0, 0, 0, &region, nullptr));
    regions.push_back(region);
    return fi_mr_key(region);
  }

  // Of every endpoint of this process, since progress is manual.
  static void ProgressAll() {
    for (TestEndpoint* endpoint : all) fi_cq_read(endpoint->cq, nullptr, 0);
  }

  // Repeats a call while it says to try again.
  template <typename Call>
  static void Retry(Call call) {
    ssize_t result;
    while ((result = call()) == -FI_EAGAIN) ProgressAll();
    Must(result);
  }

  // The next completion. One that succeeded has an `err` of 0.
  fi_cq_err_entry Next() {
    fi_cq_err_entry entry = {};
    ssize_t result;
    while ((result = fi_cq_readfrom(cq, &entry, 1, &last_source)) == -FI_EAGAIN) ProgressAll();
    if (result == -FI_EAVAIL) result = fi_cq_readerr(cq, &entry, 0);
    Must(result - 1);
    return entry;
  }

  bool HasCompletion() {
    ProgressAll();
    return fi_cq_read(cq, nullptr, 0) != -FI_EAGAIN;
  }

  inline static std::list<TestEndpoint*> all;

  fid_fabric* fabric = nullptr;
  fid_domain* domain = nullptr;
  fid_av* av = nullptr;
  fid_cq* cq = nullptr;
  fid_cntr* writes = nullptr;
  fid_ep* ep = nullptr;
  std::vector<fid_mr*> regions;
  fi_addr_t last_source = FI_ADDR_NOTAVAIL;
};

}  // namespace ualink
