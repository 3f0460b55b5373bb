"""Causal stress tests: will a biomarker survive another hospital?"""
