/* SPDX-License-Identifier: Apache-2.0 */
/* Results and handles as text. */
#include <errno.h>
#include <stdio.h>
#include <ualink/ualink.h>

#define WHITE_SPACE " \t\r\n"

static const char* describe_errno(int number) {
  switch (number) {
    case ENXIO:
      return "this machine has no such accelerator";
    case ENOTUNIQ:
      return "several accelerators of this machine have that ID";
    case EPERM:
      return "this user may not open the device";
    case ENOTTY:
      return "it is no UALink device";
    case ENODEV:
      return "the accelerator is gone";
    case ENETDOWN:
      return "the accelerator is in no vPod";
    case EHOSTUNREACH:
      return "it is not in this vPod";
    case ENOENT:
      return "it has no window with that handle";
    case EACCES:
      return "the window does not grant that right";
    case EKEYREVOKED:
      return "access was revoked";
    case EPROTONOSUPPORT:
      return "the exporter's node runs an older driver; upgrade it";
    case ESTALE:
      return "the pinned memory is no longer at its address";
    case ETIMEDOUT:
      return "no answer came in time";
    case EDQUOT:
      return "the process has too many such objects open";
    case ENOMEM:
      return "out of memory, or over RLIMIT_MEMLOCK or the cgroup's memory limit or the user's "
             "share";
    case EBUSY:
      return "the queue or group has operations pending";
    case ENOTCONN:
      return "the rank has not joined its group";
    case ECONNRESET:
      return "another rank has ended or failed, or is out of reach";
    case EPROTO:
      return "the ranks made different calls, or have different options";
    case ECANCELED:
      return "the group was aborted";
    case EMSGSIZE:
      return "the message is longer than the receive";
    case ENOBUFS:
      return "over 1 GiB of messages have come that no receive wants";
    default:
      return strerrordesc_np(number);
  }
}

static const char* describe_status(size_t status) {
  static const char* const phrases[] = {
      [UALINK_STATUS_OK] = "success",
      [UALINK_STATUS_INVALID] = "the submission is malformed",
      [UALINK_STATUS_BAD_IMPORT] = "the import is not of this accelerator",
      [UALINK_STATUS_BAD_BUFFER] = "the local bytes lie in no region or window",
      [UALINK_STATUS_OUT_OF_RANGE] = "the bytes lie outside the window",
      [UALINK_STATUS_MISALIGNED] = "the word is not naturally aligned",
      [UALINK_STATUS_DENIED] = "the window does not grant that right",
      [UALINK_STATUS_REVOKED] = "the window was revoked",
      [UALINK_STATUS_NOT_MEMBER] = "one of the two accelerators left the vPod",
      [UALINK_STATUS_PEER_RESET] = "the peer was reset",
      [UALINK_STATUS_TIMED_OUT] = "the peer did not answer",
      [UALINK_STATUS_CANCELED] = "it was canceled after an earlier failure",
      [UALINK_STATUS_NO_DEVICE] = "the accelerator is gone",
      [UALINK_STATUS_NO_MEMORY] = "the kernel is out of memory",
  };
  return status < sizeof(phrases) / sizeof(phrases[0]) ? phrases[status] : NULL;
}

const char* ualink_strerror(int result) {
  const char* phrase = result >= 0      ? describe_status((size_t)ualink_result_status(result))
                       : result > -4096 ? describe_errno(-result)
                                        : NULL;
  return phrase ? phrase : "an error that this library does not know";
}

void ualink_handle_format(struct ualink_handle handle, char text[UALINK_HANDLE_TEXT_SIZE]) {
  snprintf(text, UALINK_HANDLE_TEXT_SIZE, "%016llx%016llx", handle.hi, handle.lo);
}

int ualink_handle_parse(const char* text, struct ualink_handle* handle) {
  const char* digits = text + strspn(text, WHITE_SPACE);
  const char* end = digits + strspn(digits, "0123456789abcdefABCDEF");
  if (end - digits != UALINK_HANDLE_TEXT_SIZE - 1 || end[strspn(end, WHITE_SPACE)]) return -EINVAL;
  return sscanf(digits, "%16llx%16llx", &handle->hi, &handle->lo) == 2 ? 0 : -EINVAL;
}
