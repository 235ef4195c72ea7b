"""A program's partition count and the kinds of its CPU ops, in a form that both compilers can give."""


def of_executorch(program):
    calls = [node.target.__name__ for node in program.graph.nodes if node.op == "call_function"]
    ops = {name.split(".")[1] for name in calls if "." in name and not name.startswith("quantized_decomposed")}
    return calls.count("executorch_call_delegate"), {{"_to_dim_order_copy": "_to_copy"}.get(op, op) for op in ops}


def of_report(report):
    ops = {entry["op"].split(".")[1] for entry in report["cpu"]}
    return len(report["partitions"]), {{"conv3d": "convolution"}.get(op, op) for op in ops}
