"""Plays systemd-logind on the bus at argv[1]. It reads logind.json and appends to calls."""

import json
import sys

from jeepney import HeaderFields, MessageType, new_error, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

SIGNATURES = {bool: "b", int: "t", str: "s"}
SESSION = {"Class": "user", "Type": "tty", "State": "active", "RemoteHost": "", "TTY": "",
           "LockedHint": False, "IdleHint": False, "IdleSinceHint": 0}


def answer(call, state):
    member = call.header.fields[HeaderFields.member]
    sessions = state.get("sessions", [])
    if member == "ListSessions":
        rows = [(str(n), 1000, "ann", "seat0", f"/session/{n}") for n in range(len(sessions))]
        return new_method_return(call, "a(susso)", (rows,))
    if member == "ListInhibitors":
        rows = [(*inhibitor, 0, 1) for inhibitor in state.get("inhibitors", [])]
        return new_method_return(call, "a(ssssuu)", (rows,))
    if member.startswith("Can"):
        return new_method_return(call, "s", (state.get(member, "yes"),))
    if member == "Get":
        path, name = call.header.fields[HeaderFields.path], call.body[1]
        if path.startswith("/session/"):
            value = {**SESSION, **sessions[int(path.split("/")[2])]}[name]
        else:
            value = state.get(name, False)
        return new_method_return(call, "v", ((SIGNATURES[type(value)], value),))
    if member == "Introspect":
        method = "Suspend" if state.get("old") else "SuspendWithFlags"
        return new_method_return(call, "s", (f'<node><method name="{method}"/></node>',))
    if member.endswith("WithFlags") and (state.get("old") or state.get("denied")):
        return new_error(call, "org.freedesktop.DBus.Error.AccessDenied", "s", ("Rejected",))
    with open("calls", "a", encoding="utf-8") as calls:
        print(member, *call.body, file=calls)
    if "error" in state:
        return new_error(call, "org.freedesktop.login1.OperationInProgress", "s", (state["error"],))
    return new_method_return(call)


bus = open_dbus_connection(sys.argv[1])
bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.login1"))
open("calls", "a", encoding="utf-8").close()
while True:
    received = bus.receive()
    if received.header.message_type == MessageType.method_call:
        with open("logind.json", encoding="utf-8") as file:
            bus.send(answer(received, json.load(file)))
