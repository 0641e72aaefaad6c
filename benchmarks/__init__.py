"""The product timed beside its peers: python -m benchmarks --help"""
