# SPDX-License-Identifier: Apache-2.0
"""Checks what the clients of clients.py were told against one order of changes: the events'."""

from collections import Counter
from dataclasses import dataclass, field

from ualink.fabric.v1 import fabric_pb2 as api

FAIR_REFUSALS = {
    f"ERROR_REASON_{name}"
    for name in ("ACCELERATOR_TAKEN", "ACCELERATOR_UNAVAILABLE", "NOT_ENOUGH_FREE", "ETAG_MISMATCH")
}


@dataclass
class Record:
    acknowledged: dict = field(default_factory=dict)  # request and response, by request ID
    refused: dict = field(default_factory=dict)
    watched: list = field(default_factory=list)
    listings: list = field(default_factory=list)
    resent: int = 0


def vpods_in(response):
    is_move = isinstance(response, api.MoveMembersResponse)
    return [response.source, response.target] if is_move else [response.vpod]


def check_disjoint(member_lists, when):
    members = [member for members in member_lists for member in members]
    assert len(members) == len(set(members)), f"an accelerator is in two vPods {when}: {member_lists}"


def live(vpods):
    return {v.name: set(v.accelerators) for v in vpods if v.state != api.VPOD_STATE_DELETING}


def replay(vpods, request, response):
    """Makes the change once, and compares with what the client was told."""
    if isinstance(request, api.DeleteVpodRequest):
        del vpods[request.name]
        return
    if isinstance(request, api.CreateVpodRequest):
        assert request.name not in vpods, request
        vpods[request.name] = set(request.accelerators or response.vpod.accelerators)
    elif isinstance(request, api.AddMembersRequest):
        (joiner,) = set(response.vpod.accelerators) - vpods[request.name]
        vpods[request.name].add(joiner)
    elif isinstance(request, api.RemoveMembersRequest):
        vpods[request.name].remove(*request.accelerators)
    elif isinstance(request, api.MoveMembersRequest):
        vpods[request.source].remove(*request.accelerators)
        vpods[request.target].update(request.accelerators)
    for vpod in vpods_in(response):
        assert set(vpod.accelerators) == vpods[vpod.name], f"{request} gave {vpod}, not {vpods}"


def check(record, events, call):
    revisions = [event.revision for event in record.watched]
    assert revisions == list(range(1, len(revisions) + 1)), f"the watch has a gap: {revisions}"
    assert record.watched[: len(events)] == list(events), "the watch differs from the stored events"

    made = Counter((e.request_id, tuple(e.vpods)) for e in events if e.request_id)
    assert max(made.values()) == 1, f"made twice: {made.most_common(3)}"
    order = list(dict.fromkeys(request_id for request_id, _ in made))
    assert not (lost := record.acknowledged.keys() - order), f"acknowledged, and lost: {lost}"
    assert not (extra := order - record.acknowledged.keys()), f"refused, and made: {extra}"

    vpods, counted = {}, 0
    for request_id in order:
        request, response = record.acknowledged[request_id]
        replay(vpods, request, response)
        check_disjoint(list(vpods.values()), f"after {request_id}")
        if isinstance(request, api.UpdateVpodRequest):
            counted += 1
            assert request.labels["n"] == str(counted), f"{request_id} passed with an old etag"
        assert call(request) == response, f"a repeat of {request_id} has another answer"
    assert live(call(api.ListVpodsRequest()).vpods) == vpods, "the end differs from the history"
    for listing in record.listings:
        check_disjoint(list(live(listing).values()), "in a list")

    terms = sum(event.kind == api.EVENT_KIND_MANAGER_STARTED for event in events)
    return (
        f"{len(order)} changes, {len(record.refused)} refusals, {record.resent} calls sent again, "
        f"{len(revisions)} events, {len(record.listings)} lists, {terms} terms, "
        f"{sum(map(len, vpods.values()))} members"
    )
