"""From a CSV file to a committee that is explained, saved and asked over HTTP."""

import json
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd

import fastcommittee as fc


def write_customers(path):
    """Make up a file in which those who pay by the month tend to leave."""
    rng, n = np.random.default_rng(0), 1500
    plan = rng.choice(["monthly", "yearly"], n)
    months, calls = rng.integers(1, 60, n), rng.poisson(1.5, n)
    odds = 3 * (plan == "monthly") - months / 30 + calls / 3 - 1.5
    left = np.where(rng.logistic(size=n) < odds, "yes", "no")
    columns = {"plan": plan, "months": months, "calls": calls, "left": left}
    pd.DataFrame(columns).to_csv(path, index=False)


def answer(model, record):
    """Return a customer's chance of leaving, and what each column adds to it."""
    explanation = model.explain(record)
    reasons = zip(explanation.feature_names, explanation.values[0], strict=True)
    return {"chance": model.predict_proba(record)[0, 1], "reasons": dict(reasons)}


class Handler(BaseHTTPRequestHandler):
    """Answers a JSON record. All its threads share the server's one model."""

    def do_POST(self):
        """Reply with the answer, or with what is wrong with the record."""
        try:
            record = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply = 200, answer(self.server.model, record)
        except (TypeError, ValueError) as error:
            status, reply = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def ask(server, record):
    """Send a record, as a client would."""
    connection = HTTPConnection(*server.server_address)
    connection.request("POST", "/", json.dumps(record))
    with connection.getresponse() as response:
        return json.load(response)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    write_customers(folder / "customers.csv")
    table = pd.read_csv(folder / "customers.csv")
    X, y = table.drop(columns="left"), table["left"]
    model = fc.CommitteeClassifier(effort="fast", random_state=0).fit(X, y)
    for column, share in zip(X, model.feature_importances_, strict=True):
        print(f"{column}: {share:.0%} of the importance")
    fc.save(model, folder / "churn.fcm")
    loaded = fc.load(folder / "churn.fcm")

with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
    server.model = loaded
    threading.Thread(target=server.serve_forever, daemon=True).start()
    reply = ask(server, {"plan": "monthly", "months": 3, "calls": None})
    print(f"Chance of leaving: {reply['chance']:.0%}")
    print(f"The plan adds {reply['reasons']['plan']:.0%}")
    print(ask(server, {"plan": "monthly", "months": "three", "calls": 0})["error"])
    server.shutdown()
