"""`m2t schema`: prints the JSON Schema of a query."""

import json
from argparse import ArgumentParser, Namespace

from m2t_ros.reasoning.query_schema import build_query_schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "m2t ask, the /spatial_qa service and the MCP server accept such a query in place of a question."


def run_command(arguments: Namespace) -> int:
    print(json.dumps(build_query_schema(), indent=2))
    return 0
