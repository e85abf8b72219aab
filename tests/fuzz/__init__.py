"""A seeded fuzzer of everything that agentcf reads. From the project's folder: python -m tests.fuzz --seconds 600"""
