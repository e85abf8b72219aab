"""The regression gate: did an edit fix more recorded runs than it broke?"""
