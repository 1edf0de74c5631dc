BEGIN TRANSACTION;
CREATE TABLE stopwise_designs (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "stopwise_designs" VALUES('e941e3c8c34789a41535910410c71cb9','kept','{"design":{"format":1,"name":"kept","bank":{"file":"made_up_bank.csv"},"test":{"estimator":"eap","stop":"se(0.3) | items(3)","min_items":1,"max_items":3},"report":{"mean":50.0,"sd":10.0},"delivery":{"skip":"missing","show_score":true}},"parameters":{"id":["A","B","C"],"model":["logistic","logistic","logistic"],"D":[1.0,1.0,1.0],"a":[1.0,1.5,1.2],"b":[-1.0,0.0,1.0]},"attributes":{"id":["A","B","C"],"model":["logistic","logistic","logistic"]}}');
CREATE TABLE stopwise_events (
	session_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	kind VARCHAR(8) NOT NULL, 
	item TEXT, 
	response INTEGER, 
	category INTEGER, 
	theta DOUBLE NOT NULL, 
	se DOUBLE, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (session_id, position), 
	FOREIGN KEY(session_id) REFERENCES stopwise_sessions (id)
);
INSERT INTO "stopwise_events" VALUES('5190a4850326141ce4f5351e',1,'answer','B',0,0,-0.530183158468624,8.47883094861630826066e-01,1.79888778677587437629e+09);
INSERT INTO "stopwise_events" VALUES('5190a4850326141ce4f5351e',2,'answer','A',1,1,-2.8091797719947075862e-01,7.83688709655459336822e-01,1.79888779177587437635e+09);
INSERT INTO "stopwise_events" VALUES('5190a4850326141ce4f5351e',3,'answer','C',0,0,-4.17317272246820247794e-01,7.40639822146911930289e-01,1.79888779677587437632e+09);
INSERT INTO "stopwise_events" VALUES('816fd98962deffe17e0841c4',1,'answer','B',0,0,-0.530183158468624,8.47883094861630826066e-01,1.79888778680048131938e+09);
CREATE TABLE stopwise_sessions (
	number INTEGER NOT NULL, 
	id VARCHAR(32) NOT NULL, 
	design_id VARCHAR(32) NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	engine_version INTEGER NOT NULL, 
	token_hash VARCHAR(64) NOT NULL, 
	reference TEXT, 
	seed BIGINT NOT NULL, 
	examinee BIGINT NOT NULL, 
	exclude JSON NOT NULL, 
	return_url TEXT, 
	time_limit DOUBLE, 
	created_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	deadline DOUBLE, 
	position INTEGER NOT NULL, 
	pending TEXT, 
	finished_at DOUBLE, 
	result JSON, 
	PRIMARY KEY (number), 
	UNIQUE (id), 
	FOREIGN KEY(design_id) REFERENCES stopwise_designs (id)
);
INSERT INTO "stopwise_sessions" VALUES(1,'5190a4850326141ce4f5351e','e941e3c8c34789a41535910410c71cb9','kept',1,'1489ba07fc2b1cfe5eedd9f201cf618b00ba814c1be65a228f10a1665d8a0410',NULL,3,0,'[]',NULL,NULL,1.79888778677587437629e+09,1.79888778677587437629e+09,NULL,4,NULL,1.79888779677587437632e+09,'{"theta": -0.41731727224682025, "se": 0.7406398221469119, "length": 3, "items": ["B", "A", "C"], "reason": "items(3)", "responses": [0, 1, 0], "score": 45.8268272775318, "score_se": 7.40639822146912, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(2,'816fd98962deffe17e0841c4','e941e3c8c34789a41535910410c71cb9','kept',1,'01ecb8cfb89ea479f8463cc7e850d77711d47f65a7cb5b96eb8a7e720155d7e6',NULL,1,0,'[]',NULL,NULL,1.79888778680048131938e+09,1.79888778680048131938e+09,NULL,2,'A',NULL,NULL);
CREATE TABLE stopwise_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT stopwise_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "stopwise_version" VALUES('0001');
CREATE INDEX ix_stopwise_sessions_deadline ON stopwise_sessions (deadline);
CREATE INDEX ix_stopwise_sessions_name_number ON stopwise_sessions (name, number);
COMMIT;
