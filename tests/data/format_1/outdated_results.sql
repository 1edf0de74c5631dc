-- Written by the first release. The items' parameters are made up.
BEGIN TRANSACTION;
CREATE TABLE stopwise_designs (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "stopwise_designs" VALUES('807121a3d292548cc153244db69786e4','exam','{"design":{"format":1,"name":"exam","bank":{"file":"the bank frame"},"test":{"estimator":"eap","stop":"sprt(0, 0.3)","min_items":2,"max_items":4},"report":{"mean":50,"sd":10},"delivery":{"skip":"missing","time_limit":600}},"parameters":{"id":["k1","k2","k3","k4","k5","k6"],"model":["logistic","logistic","logistic","logistic","logistic","logistic"],"D":[1.0,1.0,1.0,1.0,1.0,1.0],"a":[1.9,2.1,1.8,2.0,1.7,2.2],"b":[-0.2,-0.7,-1.1,-1.5,0.3,0.8],"c":[0.2,0.2,0.2,0.2,0.2,0.2]},"attributes":{"id":["k1","k2","k3","k4","k5","k6"]}}');
INSERT INTO "stopwise_designs" VALUES('7e7fa96f771e45b31ba7aec6c5f24fb6','cut','{"design":{"format":1,"name":"cut","bank":{"file":"the bank frame"},"test":{"estimator":"eap","stop":"items(4)","final_estimator":"wle","cuts":0},"delivery":{"skip":"missing","time_limit":600}},"parameters":{"id":["k1","k2","k3","k4","k5","k6"],"model":["logistic","logistic","logistic","logistic","logistic","logistic"],"D":[1.0,1.0,1.0,1.0,1.0,1.0],"a":[1.9,2.1,1.8,2.0,1.7,2.2],"b":[-0.2,-0.7,-1.1,-1.5,0.3,0.8],"c":[0.2,0.2,0.2,0.2,0.2,0.2]},"attributes":{"id":["k1","k2","k3","k4","k5","k6"]}}');
INSERT INTO "stopwise_designs" VALUES('0a09b84461c857467ddb8635c1cb55c7','ml','{"design":{"format":1,"name":"ml","bank":{"file":"the bank frame"},"test":{"estimator":"ml","stop":"se(0.7)","min_items":3},"report":{"mean":50,"sd":10},"delivery":{"skip":"missing","time_limit":600}},"parameters":{"id":["k1","k2","k3","k4","k5","k6"],"model":["logistic","logistic","logistic","logistic","logistic","logistic"],"D":[1.0,1.0,1.0,1.0,1.0,1.0],"a":[1.9,2.1,1.8,2.0,1.7,2.2],"b":[-0.2,-0.7,-1.1,-1.5,0.3,0.8],"c":[0.2,0.2,0.2,0.2,0.2,0.2]},"attributes":{"id":["k1","k2","k3","k4","k5","k6"]}}');
INSERT INTO "stopwise_designs" VALUES('b86695f2123c81d5857c26f0ddcdb17a','final_ml','{"design":{"format":1,"name":"final_ml","bank":{"file":"the bank frame"},"test":{"estimator":"eap","stop":"items(3)","final_estimator":"ml"},"delivery":{"skip":"missing","time_limit":600}},"parameters":{"id":["k1","k2","k3","k4","k5","k6"],"model":["logistic","logistic","logistic","logistic","logistic","logistic"],"D":[1.0,1.0,1.0,1.0,1.0,1.0],"a":[1.9,2.1,1.8,2.0,1.7,2.2],"b":[-0.2,-0.7,-1.1,-1.5,0.3,0.8],"c":[0.2,0.2,0.2,0.2,0.2,0.2]},"attributes":{"id":["k1","k2","k3","k4","k5","k6"]}}');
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
INSERT INTO "stopwise_events" VALUES('95787bf697a18db541d1f392',1,'answer','k1',NULL,1,3.62300989375096971212e-01,9.09327182921427223938e-01,1.79890197587733507156e+09);
INSERT INTO "stopwise_events" VALUES('95787bf697a18db541d1f392',2,'answer','k6',NULL,0,-2.9691970264606480645e-02,7.61814135765065514327e-01,1.79890198087733507153e+09);
INSERT INTO "stopwise_events" VALUES('95787bf697a18db541d1f392',3,'answer','k2',NULL,1,1.49906399555556291147e-01,6.7031145688380933123e-01,1.79890198587733507159e+09);
INSERT INTO "stopwise_events" VALUES('95787bf697a18db541d1f392',4,'answer','k5',NULL,1,3.57854707142252481677e-01,6.28949069945828331817e-01,1.79890199087733507156e+09);
INSERT INTO "stopwise_events" VALUES('41bc095d114bab1e9ea2a66d',1,'answer','k1',NULL,1,3.62300989375096971212e-01,9.09327182921427223938e-01,1.7989019759573967456e+09);
INSERT INTO "stopwise_events" VALUES('41bc095d114bab1e9ea2a66d',2,'timeout',NULL,NULL,NULL,3.62300989375096971212e-01,9.09327182921427223938e-01,1.7989019809573967457e+09);
INSERT INTO "stopwise_events" VALUES('df547be9b1a4d3a7035abad3',1,'answer','k1',NULL,1,3.62300989375096971212e-01,9.09327182921427223938e-01,1.79890197596784758571e+09);
INSERT INTO "stopwise_events" VALUES('df547be9b1a4d3a7035abad3',2,'answer','k6',NULL,1,0.777233808848914,8.67754241218996691387e-01,1.79890198096784758568e+09);
INSERT INTO "stopwise_events" VALUES('df547be9b1a4d3a7035abad3',3,'timeout',NULL,NULL,NULL,0.777233808848914,8.67754241218996691387e-01,1.79890198596784758565e+09);
INSERT INTO "stopwise_events" VALUES('27473d27fdbebf0d3e95be24',1,'skip','k1',NULL,NULL,0.0,NULL,1.79890197598494029043e+09);
INSERT INTO "stopwise_events" VALUES('27473d27fdbebf0d3e95be24',2,'skip','k2',NULL,NULL,0.0,NULL,1.7989019809849402904e+09);
INSERT INTO "stopwise_events" VALUES('27473d27fdbebf0d3e95be24',3,'skip','k5',NULL,NULL,0.0,NULL,1.7989019859849402905e+09);
INSERT INTO "stopwise_events" VALUES('27473d27fdbebf0d3e95be24',4,'skip','k3',NULL,NULL,0.0,NULL,1.79890199098494029048e+09);
INSERT INTO "stopwise_events" VALUES('4a324e17ed4268b3aa49dedb',1,'timeout',NULL,NULL,NULL,0.0,NULL,1.79890197600484490398e+09);
INSERT INTO "stopwise_events" VALUES('fd553962b34fef87d75ce090',1,'answer','k1',NULL,1,3.62300989375096971212e-01,9.09327182921427223938e-01,1.79890197601602506638e+09);
INSERT INTO "stopwise_events" VALUES('fd553962b34fef87d75ce090',2,'timeout',NULL,NULL,NULL,3.62300989375096971212e-01,9.09327182921427223938e-01,1.79890198101602506635e+09);
INSERT INTO "stopwise_events" VALUES('db99eb30109a282831052fe8',1,'answer','k1',NULL,0,-0.603044353772846,8.34055047087688294915e-01,1.79890197606224536901e+09);
INSERT INTO "stopwise_events" VALUES('db99eb30109a282831052fe8',2,'answer','k2',NULL,0,-1.02815050636840443765e+00,7.51545988079702631523e-01,1.79890198106224536898e+09);
INSERT INTO "stopwise_events" VALUES('db99eb30109a282831052fe8',3,'answer','k4',NULL,0,-1.49230369497648718279e+00,7.14064207702969744318e-01,1.79890198606224536895e+09);
INSERT INTO "stopwise_events" VALUES('db99eb30109a282831052fe8',4,'answer','k3',NULL,0,-1.66645831002721611646e+00,6.87754362742850067213e-01,1.79890199106224536892e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',1,'answer','k1',NULL,0,-0.603044353772846,8.34055047087688294915e-01,1.7989019760933356285e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',2,'answer','k2',NULL,1,-5.69310289640806654887e-01,9.10079667004185188794e-01,1.79890198109333562847e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',3,'answer','k3',NULL,0,-1.66110558403794050796e+00,1.39875757248539867028e+00,1.79890198609333562852e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',4,'answer','k4',NULL,1,-1.0641240304183330334e+00,7.2795879429997634169e-01,1.79890199109333562849e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',5,'answer','k5',NULL,0,-1.13929060711606622291e+00,7.32084080196962694309e-01,1.79890199609333562846e+09);
INSERT INTO "stopwise_events" VALUES('9309f0a082cab3658e8bcfac',6,'answer','k6',NULL,1,-1.07495404163318220014e+00,7.17541679729290504674e-01,1.79890200109333562843e+09);
INSERT INTO "stopwise_events" VALUES('675dae58d68fb671c0eff5ba',1,'answer','k1',NULL,0,-0.664815318470309,7.96766253356495646187e-01,1.79890197612790751456e+09);
INSERT INTO "stopwise_events" VALUES('675dae58d68fb671c0eff5ba',2,'answer','k2',NULL,0,-1.12106262894459041135e+00,6.80991436534631455756e-01,1.79890198112790751462e+09);
INSERT INTO "stopwise_events" VALUES('675dae58d68fb671c0eff5ba',3,'answer','k4',NULL,0,-1.57029655705964565903e+00,6.25067378995190159329e-01,1.79890198612790751459e+09);
INSERT INTO "stopwise_events" VALUES('2670f9e558cf188e3996350a',1,'answer','k1',NULL,1,3.62300989375096971212e-01,9.09327182921427223938e-01,1.79890197614506316186e+09);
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
INSERT INTO "stopwise_sessions" VALUES(1,'95787bf697a18db541d1f392','807121a3d292548cc153244db69786e4','exam',1,'9cf885ee6034697258120e2003a73cda99944d3c7a6532fcdc3b7ba7adae4d13','normal',1,0,'[]',NULL,600.0,1.79890197087733507159e+09,1.79890197587733507156e+09,NULL,5,NULL,1.79890199087733507156e+09,'{"theta": 0.3578547071422525, "se": 0.6289490699458283, "length": 4, "items": ["k1", "k6", "k2", "k5"], "reason": "max_items", "responses": [1, 0, 1, 1], "score": 53.57854707142253, "score_se": 6.289490699458283, "decision": 1}');
INSERT INTO "stopwise_sessions" VALUES(2,'41bc095d114bab1e9ea2a66d','807121a3d292548cc153244db69786e4','exam',1,'a02acc8e9f3732dd4979514aba50c0819e5485569539b4c2c5286c29d920dc97','timed out',1,0,'[]',NULL,600.0,1.79890197095739674563e+09,1.7989019759573967456e+09,NULL,3,NULL,1.7989019809573967457e+09,'{"theta": 0.36230098937509697, "se": 0.9093271829214272, "length": 1, "items": ["k1"], "reason": "time_limit", "responses": [1], "score": 53.62300989375097, "score_se": 9.093271829214272, "decision": 1}');
INSERT INTO "stopwise_sessions" VALUES(3,'df547be9b1a4d3a7035abad3','807121a3d292548cc153244db69786e4','exam',1,'f568314b625bcb613e03a51137453e2bc76cc1825d4c7faa21dbbd4f972242e3','timed out later',1,0,'[]',NULL,600.0,1.79890197096784758574e+09,1.79890197596784758571e+09,NULL,4,NULL,1.79890198596784758565e+09,'{"theta": 0.777233808848914, "se": 0.8677542412189967, "length": 2, "items": ["k1", "k6"], "reason": "time_limit", "responses": [1, 1], "score": 57.77233808848914, "score_se": 8.677542412189966, "decision": 1}');
INSERT INTO "stopwise_sessions" VALUES(4,'27473d27fdbebf0d3e95be24','807121a3d292548cc153244db69786e4','exam',1,'ed4590ede1bcb946954e84a64bec1f0ec2dba2dffff8303b81a516672406b126','all skipped',1,0,'[]',NULL,600.0,1.79890197098494029046e+09,1.79890197598494029043e+09,NULL,5,NULL,1.79890199098494029048e+09,'{"theta": 0.0, "se": null, "length": 0, "items": [], "reason": "too_many_skips", "responses": [], "score": 50.0, "score_se": null, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(5,'4a324e17ed4268b3aa49dedb','807121a3d292548cc153244db69786e4','exam',1,'6160e617940308849c437e1bbc3f32eb76b36d5beafd3a60b98a24fde0bf9fb8','no answers',1,0,'[]',NULL,600.0,1.79890197100484490388e+09,1.79890197600484490398e+09,NULL,2,NULL,1.79890197600484490398e+09,'{"theta": 0.0, "se": null, "length": 0, "items": [], "reason": "time_limit", "responses": [], "score": 50.0, "score_se": null, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(6,'fd553962b34fef87d75ce090','7e7fa96f771e45b31ba7aec6c5f24fb6','cut',1,'3bd0a55383edfbc437d8842028825641d236bf6682231b1a5e7499b8fdf0fd15','timed out by cut',1,0,'[]',NULL,600.0,1.79890197101602506641e+09,1.79890197601602506638e+09,NULL,3,NULL,1.79890198101602506635e+09,'{"theta": 0.27816362616014806, "se": 1.3518097772876536, "length": 1, "items": ["k1"], "reason": "time_limit", "responses": [1], "score": 0.27816362616014806, "score_se": 1.3518097772876536, "decision": 1}');
INSERT INTO "stopwise_sessions" VALUES(7,'db99eb30109a282831052fe8','0a09b84461c857467ddb8635c1cb55c7','ml',1,'75a208b98037d65033b8ab4088d7e92e2087130f2bfefc7a259b316dc7bac033','unmixed',1,0,'[]',NULL,600.0,1.7989019710622453689e+09,1.79890197606224536901e+09,NULL,5,NULL,1.79890199106224536892e+09,'{"theta": -6.0, "se": 0.6877543627428501, "length": 4, "items": ["k1", "k2", "k4", "k3"], "reason": "se(0.7)", "responses": [0, 0, 0, 0], "score": -10.0, "score_se": 6.8775436274285005, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(8,'9309f0a082cab3658e8bcfac','0a09b84461c857467ddb8635c1cb55c7','ml',1,'91c4293a956810d7cea1e7a44dc195cba2c10bc8ea680074f612bdb8a889030b','mixed',1,0,'[]',NULL,600.0,1.79890197109333562852e+09,1.7989019760933356285e+09,NULL,7,NULL,1.79890200109333562843e+09,'{"theta": -1.0749540416331822, "se": 0.7175416797292905, "length": 6, "items": ["k1", "k2", "k3", "k4", "k5", "k6"], "reason": "bank_exhausted", "responses": [0, 1, 0, 1, 0, 1], "score": 39.250459583668174, "score_se": 7.175416797292905, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(9,'675dae58d68fb671c0eff5ba','b86695f2123c81d5857c26f0ddcdb17a','final_ml',1,'e024e77f65ca5784694bc8f63b4c793773148b7976020ae50c1b6c468f9b6d26','unmixed at the end',1,0,'[]',NULL,600.0,1.79890197112790751459e+09,1.79890197612790751456e+09,NULL,4,NULL,1.79890198612790751459e+09,'{"theta": -6.0, "se": 0.7140642077029697, "length": 3, "items": ["k1", "k2", "k4"], "reason": "items(3)", "responses": [0, 0, 0], "score": -6.0, "score_se": 0.7140642077029697, "decision": null}');
INSERT INTO "stopwise_sessions" VALUES(10,'2670f9e558cf188e3996350a','807121a3d292548cc153244db69786e4','exam',1,'c49fd2966048d9cea56d6261ccfd1ed2e52830fc1af758feb1ee91e156ac647c','in progress',1,0,'[]',NULL,600.0,1.79890197114506316181e+09,1.79890197614506316186e+09,1.79890257614506316177e+09,2,'k6',NULL,NULL);
CREATE TABLE stopwise_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT stopwise_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "stopwise_version" VALUES('0001');
CREATE INDEX ix_stopwise_sessions_deadline ON stopwise_sessions (deadline);
CREATE INDEX ix_stopwise_sessions_name_number ON stopwise_sessions (name, number);
COMMIT;
