BEGIN TRANSACTION;
CREATE TABLE agentcf_budgets (
	name TEXT NOT NULL, 
	allowed BIGINT NOT NULL, 
	reserved BIGINT NOT NULL, 
	spent BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "agentcf_budgets" VALUES('day',100,7,0);
CREATE TABLE agentcf_checkpoints (
	batch TEXT NOT NULL, 
	job TEXT NOT NULL, 
	result TEXT NOT NULL, 
	PRIMARY KEY (batch, job)
);
INSERT INTO "agentcf_checkpoints" VALUES('batch','big','1180591620717411303424');
INSERT INTO "agentcf_checkpoints" VALUES('batch','third','0.3333333333333333');
CREATE TABLE agentcf_episodes (
	id TEXT NOT NULL, 
	pipeline TEXT NOT NULL, 
	path TEXT, 
	started DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	score DOUBLE, 
	seed TEXT NOT NULL, 
	code TEXT, 
	config JSON NOT NULL, 
	calls BIGINT NOT NULL, 
	seconds DOUBLE, 
	parent TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_episodes" VALUES('e1','refunds é',NULL,'2026-12-25 12:00:00.000000','finished',0.1,'18446744073709551615',NULL,'{"limit": 100}',0,NULL,NULL);
CREATE TABLE agentcf_experiments (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	tier TEXT NOT NULL, 
	a JSON NOT NULL, 
	b JSON NOT NULL, 
	comparison JSON NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_experiments" VALUES('c3328068610245c49b6f12b00dc21705','prompts','2026-12-25 15:02:46.982111','gold','{"version": 1, "name": "old", "config": {"prompt": "old"}, "trials": [{"item": "0", "outcome": 0.0, "seed": 0, "content": null}, {"item": "1", "outcome": 1.0, "seed": 0, "content": null}, {"item": "2", "outcome": 0.0, "seed": 0, "content": null}]}','{"version": 1, "name": "new", "config": {"prompt": "new"}, "trials": [{"item": "0", "outcome": 1.0, "seed": 0, "content": null}, {"item": "1", "outcome": 1.0, "seed": 0, "content": null}, {"item": "2", "outcome": 0.0, "seed": 0, "content": null}]}','{"version": 1, "tier": "gold", "intervention": [{"setting": "prompt", "a": "old", "b": "new", "only_in": null}], "a": {"name": "old", "items": 3, "trials": 3, "mean": 0.3333333333333333}, "b": {"name": "new", "items": 3, "trials": 3, "mean": 0.6666666666666666}, "effect": {"version": 1, "status": "identified", "value": 0.3333333333333333, "bounds": null, "sharp": null, "verdict": null, "rung": 2, "exact": false, "interval": {"low": -0.4559294077244454, "high": 0.8559294077244455, "level": 0.95, "kind": "confidence"}, "effective_sample_size": null, "method": "mean change over the items, with Bonett and Price''s interval", "reason": null, "result": null, "assumptions": [], "assumption_laden": false, "sensitivity": [], "warnings": [], "model": null, "query": null, "readings": [], "llm": null, "estimand": null, "missing": [], "next_experiment": null, "abduction": [], "interventional": null, "paths": []}, "test": "McNemar''s exact test", "p_value": 1.0, "higher": ["0"], "lower": [], "unpaired": [], "necessity": {"version": 1, "status": "identified", "value": 0.5, "bounds": null, "sharp": null, "verdict": null, "rung": 3, "exact": false, "interval": {"low": 0.09453120573423074, "high": 0.9054687942657693, "level": 0.95, "kind": "confidence"}, "effective_sample_size": null, "method": "a count of the pairs, each of which shows one case under both arms", "reason": null, "result": null, "assumptions": ["The seed fixed all of a trial''s randomness, so both arms met the very same case."], "assumption_laden": false, "sensitivity": [{"assumption": "The seed fixed all of a trial''s randomness, so both arms met the very same case.", "replacement": "unshared randomness", "value": null, "bounds": [0.5, 1.0], "verdict": null}], "warnings": [], "model": null, "query": null, "readings": [], "llm": null, "estimand": null, "missing": [], "next_experiment": null, "abduction": [], "interventional": null, "paths": []}, "warnings": []}');
CREATE TABLE agentcf_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT agentcf_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "agentcf_version" VALUES('0001');
CREATE INDEX agentcf_episodes_by_time ON agentcf_episodes (started);
CREATE INDEX agentcf_episodes_by_pipeline ON agentcf_episodes (pipeline, started);
CREATE INDEX agentcf_experiments_by_name ON agentcf_experiments (name, created);
COMMIT;
