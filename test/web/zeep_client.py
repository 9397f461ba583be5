"""Calls both ports of the service whose WSDL is at a URL, and prints what each gives. Arguments: URL USER PASSWORD."""
import json
import sys

import requests
import zeep

url, user, password = sys.argv[1:]
session = requests.Session()
session.trust_env = False
session.auth = (user.encode(), password.encode())
client = zeep.Client(url, transport=zeep.Transport(session=session))


def ask(port, station):
    try:
        return client.bind("Rates", port).Quote(station=station)
    except zeep.exceptions.Fault as fault:
        return f"{fault.code}: {fault.message}"


print(json.dumps([ask(port, station) for port in ("One", "Two") for station in ("Тула", "nowhere")]))
