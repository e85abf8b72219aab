BEGIN TRANSACTION;
CREATE TABLE agentcf_attributions (
	decision TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	source TEXT NOT NULL, 
	part TEXT, 
	explains TEXT, 
	weights JSON NOT NULL, 
	details JSON NOT NULL, 
	warning TEXT NOT NULL, 
	PRIMARY KEY (decision, number)
);
INSERT INTO "agentcf_attributions" VALUES('invoice-17',0,'2026-12-25 17:19:37.404760','given',NULL,NULL,'{"vp": 0.8, "code": 0.2}','{}','');
CREATE TABLE agentcf_beliefs (
	id TEXT NOT NULL, 
	statement TEXT NOT NULL, 
	negation TEXT, 
	tags JSON NOT NULL, 
	retired BOOLEAN NOT NULL, 
	edition BIGINT NOT NULL, 
	prior DOUBLE NOT NULL, 
	focused DOUBLE NOT NULL, 
	support DOUBLE NOT NULL, 
	against DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_beliefs" VALUES('vp','Invoices over 10,000 need the VP','No invoice needs the VP','["approval"]',0,1,0.5,0.62,0.8,0.0);
INSERT INTO "agentcf_beliefs" VALUES('code','Café bills go to 5100 — always',NULL,'[]',0,2,0.8,8.30000000000000071054e-01,0.2,0.0);
CREATE TABLE agentcf_budgets (
	name TEXT NOT NULL, 
	allowed BIGINT NOT NULL, 
	reserved BIGINT NOT NULL, 
	spent BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "agentcf_budgets" VALUES('day',100,7,0);
INSERT INTO "agentcf_budgets" VALUES('triggers 2026-12-25',10000,0,1);
CREATE TABLE agentcf_checkpoints (
	batch TEXT NOT NULL, 
	job TEXT NOT NULL, 
	result TEXT NOT NULL, 
	PRIMARY KEY (batch, job)
);
INSERT INTO "agentcf_checkpoints" VALUES('batch','big','1180591620717411303424');
CREATE TABLE agentcf_claim_decisions (
	claim TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	note TEXT NOT NULL, 
	PRIMARY KEY (claim), 
	FOREIGN KEY(claim) REFERENCES agentcf_claims (id)
);
INSERT INTO "agentcf_claim_decisions" VALUES('b90965b22775469fbf5804e216f84f35','2026-12-25 17:19:37.330608','Did not call water.');
CREATE TABLE agentcf_claims (
	id TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	"trigger" TEXT NOT NULL, 
	"query" TEXT NOT NULL, 
	rung BIGINT, 
	route TEXT NOT NULL, 
	identifiability TEXT NOT NULL, 
	method TEXT, 
	assumptions JSON NOT NULL, 
	kind TEXT NOT NULL, 
	estimate DOUBLE, 
	low DOUBLE, 
	high DOUBLE, 
	at_least DOUBLE, 
	at_most DOUBLE, 
	error DOUBLE, 
	sample DOUBLE, 
	spread DOUBLE, 
	trials BIGINT, 
	baseline DOUBLE, 
	pipeline TEXT, 
	edges JSON NOT NULL, 
	episode TEXT, 
	experiment TEXT, 
	predicts TEXT, 
	registered DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_claims" VALUES('ad9b536718fe4179be3d2e9b09f06591','2026-12-25 17:19:37.038062','ad-hoc','the mean of arm B in the experiment `prompts`',2,'llm','identified','stated','[]','number',0.7,0.5,0.9,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[]',NULL,'prompts','b','2026-12-25 17:19:37.038037');
INSERT INTO "agentcf_claims" VALUES('b90965b22775469fbf5804e216f84f35','2026-12-25 17:19:37.316279','pre-decision','P(wet | do(sprinkler=1))',2,'model','identified','variable elimination','[]','probability',1.0,1.0,1.0,NULL,NULL,0.0,NULL,NULL,NULL,0.37,NULL,'[]',NULL,NULL,NULL,NULL);
INSERT INTO "agentcf_claims" VALUES('2a0eab167de342ad9ed9c849e8f0237f','2026-12-25 17:19:37.335515','ad-hoc','P(wet)',1,'model','identified','variable elimination','[]','probability',0.37,0.37,0.37,NULL,NULL,0.0,NULL,NULL,NULL,NULL,NULL,'[]',NULL,NULL,NULL,NULL);
CREATE TABLE agentcf_decisions (
	id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	action TEXT NOT NULL, 
	context TEXT NOT NULL, 
	reasoning TEXT NOT NULL, 
	consulted JSON NOT NULL, 
	episode TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_decisions" VALUES('invoice-17','2026-12-25 17:19:37.405937','{"route": "vp", "account": 5100}','"a large invoice"','It is large.','[{"id": "vp", "statement": "Invoices over 10,000 need the VP", "strength": 0.5, "weight": 0.8}, {"id": "code", "statement": "Caf\u00e9 bills go to 5100 \u2014 always", "strength": 0.8, "weight": 0.2}]',NULL);
CREATE TABLE agentcf_edges (
	id TEXT NOT NULL, 
	pipeline TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	effect TEXT NOT NULL, 
	source TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_edges" VALUES('a6b2e79acae8d98c0908c430be7ac58b','support','prompt','latency','user','It is longer.','2026-12-25 17:19:37.383909');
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
INSERT INTO "agentcf_episodes" VALUES('16063d6cbf964781b122707aae77a242','refunds',NULL,'2026-12-25 17:19:36.853099','finished',0.0,'4248156661','f1f45c95d35b','{"limit": 100}',6,0.135042,NULL);
CREATE TABLE agentcf_evidence (
	belief TEXT NOT NULL, 
	decision TEXT NOT NULL, 
	part TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	source TEXT NOT NULL, 
	weight DOUBLE NOT NULL, 
	rate DOUBLE NOT NULL, 
	PRIMARY KEY (belief, decision, part)
);
INSERT INTO "agentcf_evidence" VALUES('vp','invoice-17','',1,'2026-12-25 17:19:37.413367','success','given',0.8,0.15);
INSERT INTO "agentcf_evidence" VALUES('code','invoice-17','',1,'2026-12-25 17:19:37.413367','success','given',0.2,0.15);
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
INSERT INTO "agentcf_experiments" VALUES('786859a120ef47b081cd73b3ff76d961','prompts','2026-12-25 17:19:37.149961','gold','{"version": 1, "name": "old", "config": {"prompt": "old"}, "trials": [{"item": "0", "outcome": 1.0, "seed": 0, "content": "5feceb66ffc86f38d952786c6d696c79"}, {"item": "1", "outcome": 0.0, "seed": 0, "content": "6b86b273ff34fce19d6b804eff5a3f57"}, {"item": "2", "outcome": 0.0, "seed": 0, "content": "d4735e3a265e16eee03f59718b9b5d03"}]}','{"version": 1, "name": "new", "config": {"prompt": "new"}, "trials": [{"item": "0", "outcome": 1.0, "seed": 0, "content": "5feceb66ffc86f38d952786c6d696c79"}, {"item": "1", "outcome": 1.0, "seed": 0, "content": "6b86b273ff34fce19d6b804eff5a3f57"}, {"item": "2", "outcome": 0.0, "seed": 0, "content": "d4735e3a265e16eee03f59718b9b5d03"}]}','{"version": 1, "tier": "gold", "intervention": [{"setting": "prompt", "a": "old", "b": "new", "only_in": null}], "a": {"name": "old", "items": 3, "trials": 3, "mean": 0.3333333333333333}, "b": {"name": "new", "items": 3, "trials": 3, "mean": 0.6666666666666666}, "effect": {"version": 1, "status": "identified", "value": 0.3333333333333333, "bounds": null, "sharp": null, "verdict": null, "rung": 2, "exact": false, "interval": {"low": -0.4559294077244454, "high": 0.8559294077244455, "level": 0.95, "kind": "confidence"}, "effective_sample_size": null, "method": "mean change over the items, with Bonett and Price''s interval", "reason": null, "result": null, "assumptions": [], "assumption_laden": false, "sensitivity": [], "warnings": [], "model": null, "query": null, "readings": [], "llm": null, "route": null, "passed_over": [], "baseline": null, "claim": null, "estimand": null, "missing": [], "next_experiment": null, "abduction": [], "interventional": null, "paths": []}, "test": "McNemar''s exact test", "p_value": 1.0, "higher": ["1"], "lower": [], "unpaired": [], "necessity": {"version": 1, "status": "identified", "value": 0.5, "bounds": null, "sharp": null, "verdict": null, "rung": 3, "exact": false, "interval": {"low": 0.09453120573423074, "high": 0.9054687942657693, "level": 0.95, "kind": "confidence"}, "effective_sample_size": null, "method": "a count of the pairs, each of which shows one case under both arms", "reason": null, "result": null, "assumptions": ["The seed fixed all of a trial''s randomness, so both arms met the very same case."], "assumption_laden": false, "sensitivity": [{"assumption": "The seed fixed all of a trial''s randomness, so both arms met the very same case.", "replacement": "unshared randomness", "value": null, "bounds": [0.5, 1.0], "verdict": null}], "warnings": [], "model": null, "query": null, "readings": [], "llm": null, "route": null, "passed_over": [], "baseline": null, "claim": null, "estimand": null, "missing": [], "next_experiment": null, "abduction": [], "interventional": null, "paths": []}, "warnings": [], "pipeline": "support", "metric": null}');
CREATE TABLE agentcf_memories (
	bank TEXT NOT NULL, 
	id TEXT NOT NULL, 
	added BIGINT NOT NULL, 
	retired BIGINT, 
	source TEXT NOT NULL, 
	source_group TEXT NOT NULL, 
	text TEXT NOT NULL, 
	content TEXT NOT NULL, 
	trials TEXT NOT NULL, 
	PRIMARY KEY (bank, id)
);
INSERT INTO "agentcf_memories" VALUES('refunds','9c89a7e61c1914c9',1,NULL,'d26753f60f76440020ee9e7134290d57','fa8cf2e986041a8adc7e8022d520e3c4','Is a refund due?
Order3: the lamp came back on day 13.','{"version": 1, "case": {"evidence": "Order3: the lamp came back on day 13.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c3", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "yes", "group": "c3", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 13", "text": "day 99", "position": "after"}], "expected_answer": "no", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "no", "proposed_answer": "yes", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.706173Z"}','{"c2": "corrected"}');
INSERT INTO "agentcf_memories" VALUES('refunds','5294b35812e91f03',1,NULL,'1a24478820cc8463be30a5e034158959','d9d24242fc0c52d2b0ae60e137a9cfb5','Is a refund due?
Order2: the lamp came back on day 33.','{"version": 1, "case": {"evidence": "Order2: the lamp came back on day 33.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c2", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "no", "group": "c2", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 33", "text": "day 1", "position": "after"}], "expected_answer": "yes", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "yes", "proposed_answer": "no", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.705516Z"}','{"c0": "corrected", "c1": "unchanged", "c3": "unchanged"}');
INSERT INTO "agentcf_memories" VALUES('refunds','0b7ef3b6ac1036fb',1,2,'927808ecee0a44650b2663cd2850c638','b32a2bd4df0aed7e435a79c9ebbaa1a1','Is a refund due?
Order1: the kettle came back on day 11.','{"version": 1, "case": {"evidence": "Order1: the kettle came back on day 11.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c1", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "yes", "group": "c1", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 11", "text": "day 99", "position": "after"}], "expected_answer": "no", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "no", "proposed_answer": "yes", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.704865Z"}','{"c0": "corrected", "c2": "corrected", "c3": "unchanged"}');
INSERT INTO "agentcf_memories" VALUES('refunds','a558330401417888',1,NULL,'0868e17ffb1ed6926a3d978963b731b5','bced1220fd83a7a750d179ecf75dba67','Is a refund due?
Order0: the kettle came back on day 31.','{"version": 1, "case": {"evidence": "Order0: the kettle came back on day 31.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c0", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "no", "group": "c0", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 31", "text": "day 1", "position": "after"}], "expected_answer": "yes", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "yes", "proposed_answer": "no", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.702328Z"}','{"c1": "unchanged"}');
INSERT INTO "agentcf_memories" VALUES('dense','0b7ef3b6ac1036fb',1,NULL,'927808ecee0a44650b2663cd2850c638','b32a2bd4df0aed7e435a79c9ebbaa1a1','Is a refund due?
Order1: the kettle came back on day 11.','{"version": 1, "case": {"evidence": "Order1: the kettle came back on day 11.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c1", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "yes", "group": "c1", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 11", "text": "day 99", "position": "after"}], "expected_answer": "no", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "no", "proposed_answer": "yes", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.778276Z"}','{"c0": "corrected"}');
INSERT INTO "agentcf_memories" VALUES('dense','a558330401417888',1,NULL,'0868e17ffb1ed6926a3d978963b731b5','bced1220fd83a7a750d179ecf75dba67','Is a refund due?
Order0: the kettle came back on day 31.','{"version": 1, "case": {"evidence": "Order0: the kettle came back on day 31.", "question": "Is a refund due?", "options": ["yes", "no"], "id": "c0", "hypothetical": false, "model": "", "outcome": "", "given": "", "episode": ""}, "label": "no", "group": "c0", "draft": {"answer": "yes", "probabilities": {"yes": 0.7, "no": 0.30000000000000004}, "source": "function", "reasoning": ""}, "proposal": {"audit": "The day decides it.", "test": "intervene", "edits": [{"op": "replace", "target": "day 31", "text": "day 1", "position": "after"}], "expected_answer": "yes", "explanation": "That is on the other side of the limit.", "boundary": "crossed", "competitor": "yes", "proposed_answer": "no", "applies_when": "A return has a date.", "contrast": [], "settings": [], "filled": []}, "verification": {"accepted": true, "verdict": "pass", "plausibility": 1.0, "by": "llm", "reason": "Judged by itself: pass.", "passages": []}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "created": "2026-12-25T17:19:37.776737Z"}','{"c1": "unchanged"}');
CREATE TABLE agentcf_memory_snapshots (
	bank TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	created DATETIME NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (bank, number)
);
INSERT INTO "agentcf_memory_snapshots" VALUES('refunds',1,'2026-12-25 17:19:37.741804','{"version": 1, "change": "round", "size": 4, "retrieval": {"retriever": "bm25", "memories": 2, "tokens": 1000}, "rule": {"margin": -1.0, "offsets": {}}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "round": {"run": "540d9f845521877b8eadf1d753d1f151", "number": 1, "cases": 4, "outcomes": {"accepted": 4}, "retired": [], "before": {"cases": 2, "drafts_right": 1, "corrected": 0, "harmed": 0, "unguarded_right": 1}, "after": {"cases": 2, "drafts_right": 1, "corrected": 1, "harmed": 0, "unguarded_right": 2}, "kept": true}}');
INSERT INTO "agentcf_memory_snapshots" VALUES('refunds',2,'2026-12-25 17:19:37.758037','{"version": 1, "change": "retire", "size": 3, "retrieval": {"retriever": "bm25", "memories": 2, "tokens": 1000}, "rule": {"margin": -1.0, "offsets": {}}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "round": null}');
INSERT INTO "agentcf_memory_snapshots" VALUES('dense',1,'2026-12-25 17:19:37.821223','{"version": 1, "change": "round", "size": 2, "retrieval": {"retriever": "compatible:two-numbers", "memories": 2, "tokens": 1000}, "rule": {"margin": -1.0, "offsets": {}}, "roles": {"solver": "function:learner", "proposer": "function:editor", "verifier": "function:approver"}, "round": {"run": "25ee8788c56840609e6a4eb44643b3f2", "number": 1, "cases": 2, "outcomes": {"accepted": 2}, "retired": [], "before": {"cases": 2, "drafts_right": 1, "corrected": 0, "harmed": 0, "unguarded_right": 1}, "after": {"cases": 2, "drafts_right": 1, "corrected": 1, "harmed": 0, "unguarded_right": 2}, "kept": true}}');
CREATE TABLE agentcf_memory_vectors (
	bank TEXT NOT NULL, 
	retriever TEXT NOT NULL, 
	memory TEXT NOT NULL, 
	vector TEXT NOT NULL, 
	PRIMARY KEY (bank, retriever, memory)
);
INSERT INTO "agentcf_memory_vectors" VALUES('dense','compatible:two-numbers','0b7ef3b6ac1036fb','zThmOg==');
INSERT INTO "agentcf_memory_vectors" VALUES('dense','compatible:two-numbers','a558330401417888','zThmOg==');
CREATE TABLE agentcf_outcomes (
	decision TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	status TEXT NOT NULL, 
	part TEXT, 
	note TEXT NOT NULL, 
	"key" TEXT, 
	rate DOUBLE NOT NULL, 
	position BIGINT NOT NULL, 
	PRIMARY KEY (decision, number)
);
INSERT INTO "agentcf_outcomes" VALUES('invoice-17',0,'2026-12-25 17:19:37.413367','success',NULL,'Approved.','m1',0.15,1);
CREATE TABLE agentcf_resolutions (
	claim TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	observed DOUBLE NOT NULL, 
	trials BIGINT, 
	error DOUBLE, 
	method TEXT NOT NULL, 
	low DOUBLE, 
	high DOUBLE, 
	chance DOUBLE, 
	covered BOOLEAN, 
	held BOOLEAN, 
	supports BOOLEAN, 
	decile BIGINT, 
	brier DOUBLE, 
	log DOUBLE, 
	crps DOUBLE, 
	interval_score DOUBLE, 
	baseline_brier DOUBLE, 
	baseline_log DOUBLE, 
	baseline_crps DOUBLE, 
	baseline_interval_score DOUBLE, 
	PRIMARY KEY (claim), 
	FOREIGN KEY(claim) REFERENCES agentcf_claims (id)
);
INSERT INTO "agentcf_resolutions" VALUES('2a0eab167de342ad9ed9c849e8f0237f','2026-12-25 17:19:37.339696',1.0,1,NULL,'observed',NULL,NULL,0.37,NULL,NULL,0,3,3.96900000000000030553e-01,9.94252273343866899146e-01,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "agentcf_resolutions" VALUES('ad9b536718fe4179be3d2e9b09f06591','2026-12-25 17:19:37.346781',6.66666666666666629659e-01,NULL,NULL,'gold experiment',0.5,0.9,NULL,1,NULL,1,NULL,NULL,NULL,3.93002442207821753306e-02,0.4,NULL,NULL,2.47112694902314938838e-01,1.73333333333333228232e+00);
CREATE TABLE agentcf_trigger_events (
	id TEXT NOT NULL, 
	created DATETIME NOT NULL, 
	"trigger" TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	reason TEXT, 
	claim TEXT, 
	cost BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "agentcf_trigger_events" VALUES('98a13ad2e6b44316bde9e78d70fa2417','2026-12-25 17:19:37.309117','pre-decision','water','fired',NULL,'b90965b22775469fbf5804e216f84f35',1);
CREATE TABLE agentcf_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT agentcf_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "agentcf_version" VALUES('0004');
CREATE INDEX agentcf_episodes_by_time ON agentcf_episodes (started);
CREATE INDEX agentcf_episodes_by_pipeline ON agentcf_episodes (pipeline, started);
CREATE INDEX agentcf_experiments_by_name ON agentcf_experiments (name, created);
CREATE INDEX agentcf_claims_by_time ON agentcf_claims (created);
CREATE INDEX agentcf_claims_by_pipeline ON agentcf_claims (pipeline, created);
CREATE INDEX agentcf_claims_by_experiment ON agentcf_claims (experiment);
CREATE INDEX agentcf_trigger_events_by_time ON agentcf_trigger_events (created);
CREATE INDEX agentcf_beliefs_by_edition ON agentcf_beliefs (edition);
CREATE INDEX agentcf_decisions_by_time ON agentcf_decisions (time);
CREATE INDEX agentcf_outcomes_by_position ON agentcf_outcomes (position);
CREATE INDEX agentcf_evidence_by_decision ON agentcf_evidence (decision);
COMMIT;
