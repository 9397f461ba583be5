"""Logs in, and prints the mechanism that Proton has used: proton_login.py PORT USER PASSWORD."""

import sys

from proton.utils import BlockingConnection

port, user, password = sys.argv[1:]
connection = BlockingConnection(f"amqp://127.0.0.1:{port}", timeout=30, user=user, password=password)
print(connection.conn.transport.sasl().mech)
connection.close()
