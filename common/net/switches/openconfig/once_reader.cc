// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/openconfig/once_reader.h"

#include "common/net/gnmi/wire.h"

namespace ualink::openconfig {

absl::Status OnceReader::Read(std::span<const oc::Path> paths,
                              const switches::OnNotification& take) {
  gnmi::SubscribeRequest request;
  gnmi::SubscriptionList& list = *request.mutable_subscribe();
  list.set_mode(gnmi::SubscriptionList::ONCE);
  for (const oc::Path& path : paths) oc::EncodePath(path, *list.add_subscription()->mutable_path());
  absl::Status status;
  for (const gnmi::Encoding encoding : encodings_) {
    list.set_encoding(encoding);
    status = switches::ReadUntilSync(connection_, request, take);
    if (!switches::IsRefusal(status)) break;
  }
  if (status.ok()) encodings_ = {list.encoding()};
  return status;
}

}  // namespace ualink::openconfig
