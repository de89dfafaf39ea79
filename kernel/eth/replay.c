// SPDX-License-Identifier: GPL-2.0-only
/* A replay window as a ring of words, which moves by clearing them (RFC 6479). */

#include <linux/ualink_provider.h>

#include "replay.h"

/**
 * ueth_replay_accept() - check a counter against the replay window, and record it
 * @replay: the window
 * @counter: from a frame whose tag is right
 *
 * Return: False if the counter was seen before, or is too old to tell.
 */
bool ueth_replay_accept(struct ueth_replay *replay, u64 counter)
{
	u64 word = counter / BITS_PER_LONG, ahead;

	if (counter > replay->newest) {
		ahead = min_t(u64, word - replay->newest / BITS_PER_LONG, UETH_REPLAY_WORDS);
		while (ahead--)
			replay->seen[(word - ahead) % UETH_REPLAY_WORDS] = 0;
		replay->newest = counter;
	} else if (replay->newest - counter >= UETH_REPLAY_WINDOW) {
		return false;
	}
	return !__test_and_set_bit(counter % (UETH_REPLAY_WORDS * BITS_PER_LONG), replay->seen);
}
EXPORT_SYMBOL_FOR_UALINK_TESTS(ueth_replay_accept);
