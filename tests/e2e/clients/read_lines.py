"""Prints the lines of the event stream at a URL, read the way that the manual of `requests` teaches."""

import sys

import requests

with requests.get(sys.argv[1], stream=True) as response:
    response.raise_for_status()
    for line in response.iter_lines(decode_unicode=True):
        print(line, flush=True)
