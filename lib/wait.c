/* SPDX-License-Identifier: Apache-2.0 */
/* Sleeping on a window. */
#include <stdbool.h>

#include "objects.h"

int ualink_window_wait(struct ualink_window* window, uint64_t offset, uint32_t width,
                       uint64_t expected, uint64_t timeout_ns, uint64_t* value) {
  struct ualink_wait request = {.size = sizeof(request),
                                .offset = offset,
                                .length = width,
                                .expected = expected,
                                .timeout_ns = timeout_ns};
  int result = call(ualink_window_fd(window), UALINK_IOC_WAIT, &request);
  if (result == 0 && value) *value = request.value;
  return result;
}

int ualink_window_wake(struct ualink_window* window) {
  struct ualink_wake request = {.size = sizeof(request)};
  return call(ualink_window_fd(window), UALINK_IOC_WAKE, &request);
}

int ualink_window_arm(struct ualink_window* window) {
  struct ualink_arm request = {.size = sizeof(request)};
  return call(ualink_window_fd(window), UALINK_IOC_ARM, &request);
}

static bool compares(uint64_t word, enum ualink_comparison comparison, uint64_t operand) {
  const bool outcomes[] = {
      [UALINK_CMP_EQ] = word == operand,
      [UALINK_CMP_NE] = word != operand,
      [UALINK_CMP_LT] =
          word<operand, [UALINK_CMP_LE] = word <= operand, [UALINK_CMP_GT] = word> operand,
      [UALINK_CMP_GE] = word >= operand,
  };
  return outcomes[comparison];
}

int ualink_window_wait_until(struct ualink_window* window, uint64_t offset, uint32_t width,
                             enum ualink_comparison comparison, uint64_t operand,
                             uint64_t timeout_ns, uint64_t* value) {
  if ((unsigned)comparison > UALINK_CMP_GE) return -EINVAL;
  const uint64_t start = now_ns();
  /* A wait with no time reads the word, and fails only if that is zero as guessed. */
  uint64_t word = 0;
  int result = ualink_window_wait(window, offset, width, word, 0, &word);
  if (result == -ETIMEDOUT || result == -EKEYREVOKED) result = 0;

  while (result == 0 && !compares(word, comparison, operand)) {
    uint64_t spent = now_ns() - start;
    if (spent >= timeout_ns) return -ETIMEDOUT;
    result = ualink_window_wait(window, offset, width, word, timeout_ns - spent, &word);
  }
  if (result == 0 && value) *value = word;
  return result;
}
