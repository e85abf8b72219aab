"""Works out what a graph, facts and data determine when mechanisms are not known."""
