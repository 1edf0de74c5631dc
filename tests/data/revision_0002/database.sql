BEGIN TRANSACTION;
CREATE TABLE stopwise_designs (
	id VARCHAR(32) NOT NULL, 
	name VARCHAR(64) NOT NULL, 
	snapshot TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "stopwise_designs" VALUES('c46995d18c3a07a82af64066a8d0d52e','made-up','{"design":{"format":1,"name":"made-up","bank":{"file":"the bank frame"},"test":{"estimator":"eap","stop":"se(0.5)","cuts":0,"items_per_trait":[2,2]},"delivery":{"skip":"missing"}},"parameters":{"id":["Q1","Q2","Q3","Q4","Q5","Q6","Q7","Q8","Q9","Q10","Q11","Q12","Q13","Q14","Q15","Q16","Q17","Q18"],"model":["graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded"],"D":[1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0,1.0],"a":[1.8465310371786177,1.7919443963809238,0.7049293003062665,1.4608369981557852,2.49497788442058,1.6456377804563065,1.7287536953135696,1.8217368604348763,0.8054224626493498,1.0573234801166596,2.395803598911696,1.5998124646377647,2.063911921554925,1.9800571803815497,2.254552162442036,1.563978262854098,1.6700819337199364,0.7287851131424296],"b1":[0.3097118178834728,-0.9491845391555549,-0.9958327295107544,0.9359005608352271,-0.875813114267681,-0.9311871253740394,0.7200087241520174,0.966072579976448,0.05254904938311422,-1.1868234354689062,-2.4545016934991435,1.61857891699305,-0.4212217129385649,0.19147639436622232,-0.9546431226662065,0.2491539617232943,-1.6679896077549805,-0.04751265039813579],"b2":[1.2486407219778777,-0.07808705127048254,-0.09160748386583406,1.6889332189372024,-0.3035681174823084,0.022643335795335284,1.643200770555372,1.4336311900715144,0.5139985956787374,-0.4164270208994546,-1.8462376851980948,2.582839489449486,0.3929167873135455,1.140673144403414,-0.031688233661842036,0.7354451523278991,-0.9379283348906828,0.29874509730871646],"b3":[null,null,0.5874153703085299,2.4197027969740796,0.09099943603337945,0.5730999734916842,2.1022110860287375,2.3471701516390073,0.8504135064238241,0.02323378987829483,-0.8780243396145788,3.204871086965853,null,2.1182214773506667,0.843973445618307,null,-0.6180725793112181,null],"b4":[null,null,1.0972136936846992,2.9882770849573985,0.8960412741692363,null,null,null,1.4335997942988936,null,null,null,null,2.428515890826425,null,null,0.18538126166750013,null]},"attributes":{"id":["Q1","Q2","Q3","Q4","Q5","Q6","Q7","Q8","Q9","Q10","Q11","Q12","Q13","Q14","Q15","Q16","Q17","Q18"],"model":["graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded","graded"],"area":["A","B","C","A","B","C","A","B","C","A","B","C","A","B","C","A","B","C"],"trait":["low mood","se","=<b>\u00c4ngste.2</b>","low mood","se","=<b>\u00c4ngste.2</b>","low mood","se","=<b>\u00c4ngste.2</b>","low mood","se","=<b>\u00c4ngste.2</b>","low mood","se","=<b>\u00c4ngste.2</b>","low mood","se","=<b>\u00c4ngste.2</b>"]},"traits":{"names":["low mood","se","=<b>\u00c4ngste.2</b>"],"directions":[[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0],[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0],[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0],[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0],[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0],[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0]],"covariance":[[1.0,0.5,0.5],[0.5,1.0,0.5],[0.5,0.5,1.0]]}}');
CREATE TABLE "stopwise_events" (
	session_id VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	kind VARCHAR(8) NOT NULL, 
	item TEXT, 
	response INTEGER, 
	category INTEGER, 
	theta DOUBLE, 
	se DOUBLE, 
	at DOUBLE NOT NULL, 
	traits JSON, 
	PRIMARY KEY (session_id, position), 
	FOREIGN KEY(session_id) REFERENCES stopwise_sessions (id)
);
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',1,'answer','Q5',1,1,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.19907782840570207, "se": 0.912314782273436}, "se": {"theta": -0.39815565681140414, "se": 0.573823185152454}, "=<b>\u00c4ngste.2</b>": {"theta": -0.19907782840570207, "se": 0.912314782273436}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',2,'answer','Q15',1,1,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.2675644599306893, "se": 0.8688742833382506}, "se": {"theta": -0.4332125878565323, "se": 0.5527915120418404}, "=<b>\u00c4ngste.2</b>": {"theta": -0.3694807919355355, "se": 0.5931460984079798}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',3,'skip','Q13',NULL,NULL,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.2675644599306893, "se": 0.8688742833382506}, "se": {"theta": -0.4332125878565323, "se": 0.5527915120418404}, "=<b>\u00c4ngste.2</b>": {"theta": -0.3694807919355355, "se": 0.5931460984079798}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',4,'answer','Q1',0,0,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.5834350093350398, "se": 0.7508079160410797}, "se": {"theta": -0.48547332731414095, "se": 0.5453373140855347}, "=<b>\u00c4ngste.2</b>": {"theta": -0.42814578927369806, "se": 0.5858559755712494}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',5,'answer','Q16',1,1,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.20974801360325296, "se": 0.6050635108981399}, "se": {"theta": -0.4245923296904024, "se": 0.5420215527853754}, "=<b>\u00c4ngste.2</b>": {"theta": -0.3594078694203443, "se": 0.5807499653071408}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',6,'answer','Q6',0,0,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.27465424802100974, "se": 0.6089386148663072}, "se": {"theta": -0.47818296912119373, "se": 0.538524599539748}, "=<b>\u00c4ngste.2</b>": {"theta": -0.6815163026898517, "se": 0.5303143703663217}}');
INSERT INTO "stopwise_events" VALUES('fb19a82b8eac4eaeefa39874',7,'answer','Q11',1,1,NULL,NULL,1.79890720594548821444e+09,'{"low mood": {"theta": -0.3853682439965408, "se": 0.6179854445579614}, "se": {"theta": -1.0150177096919206, "se": 0.4857041847015368}, "=<b>\u00c4ngste.2</b>": {"theta": -0.768267954816242, "se": 0.5311137115522472}}');
INSERT INTO "stopwise_events" VALUES('b0eaaf0f53b4019f0e21ffa1',1,'answer','Q5',1,1,NULL,NULL,1.79890720620921087261e+09,'{"low mood": {"theta": -0.19907782840570207, "se": 0.912314782273436}, "se": {"theta": -0.39815565681140414, "se": 0.573823185152454}, "=<b>\u00c4ngste.2</b>": {"theta": -0.19907782840570207, "se": 0.912314782273436}}');
INSERT INTO "stopwise_events" VALUES('b0eaaf0f53b4019f0e21ffa1',2,'answer','Q15',0,0,NULL,NULL,1.79890720620921087261e+09,'{"low mood": {"theta": -0.5423153904679385, "se": 0.8805350103260667}, "se": {"theta": -0.5667072588913487, "se": 0.5544609178925729}, "=<b>\u00c4ngste.2</b>": {"theta": -1.0602389125124672, "se": 0.6956402687387606}}');
INSERT INTO "stopwise_events" VALUES('b0eaaf0f53b4019f0e21ffa1',3,'answer','Q13',1,1,NULL,NULL,1.79890720620921087261e+09,'{"low mood": {"theta": -0.2612455347560302, "se": 0.6054406164813932}, "se": {"theta": -0.518647352298627, "se": 0.5422369032765139}, "=<b>\u00c4ngste.2</b>": {"theta": -0.9904390033475448, "se": 0.6742408610344247}}');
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
INSERT INTO "stopwise_sessions" VALUES(1,'fb19a82b8eac4eaeefa39874','c46995d18c3a07a82af64066a8d0d52e','made-up',2,'41d8bbc8f324d6ed99744846cfa0304249a09f4b2aa97a5de17669b107d24bba',NULL,0,0,'[]',NULL,NULL,1.79890720494548821454e+09,1.79890720594548821444e+09,NULL,8,NULL,1.79890720594548821444e+09,'{"theta": null, "se": null, "length": 6, "items": ["Q5", "Q15", "Q1", "Q16", "Q6", "Q11"], "reason": "each(se(0.5))", "responses": [1, 1, 0, 1, 0, 1], "score": null, "score_se": null, "decision": null, "complete": true, "score_lower": null, "score_upper": null, "scale": "theta", "score_disagrees": false, "traits": {"low mood": {"length": 2, "reason": "max_items", "theta": -0.3853682439965408, "se": 0.6179854445579614, "score": -0.3853682439965408, "score_se": 0.6179854445579614, "score_lower": -1.5965974583001192, "score_upper": 0.8258609703070378, "decision": 0, "score_disagrees": false}, "se": {"length": 2, "reason": "se(0.5)", "theta": -1.0150177096919206, "se": 0.4857041847015368, "score": -1.0150177096919206, "score_se": 0.4857041847015368, "score_lower": -1.966980418847323, "score_upper": -0.06305500053651836, "decision": 0, "score_disagrees": false}, "=<b>\u00c4ngste.2</b>": {"length": 2, "reason": "max_items", "theta": -0.768267954816242, "se": 0.5311137115522472, "score": -0.768267954816242, "score_se": 0.5311137115522472, "score_lower": -1.809231701154041, "score_upper": 0.272695791521557, "decision": 0, "score_disagrees": false}}}');
INSERT INTO "stopwise_sessions" VALUES(2,'b0eaaf0f53b4019f0e21ffa1','c46995d18c3a07a82af64066a8d0d52e','made-up',2,'47fa33b78f85ea02eac2c64c9e5cc534f1bfa7531f6a7ee8982eb5d0093695d7',NULL,1,0,'[]',NULL,NULL,1.79890720520921087261e+09,1.79890720620921087261e+09,NULL,4,'Q6',NULL,NULL);
INSERT INTO "stopwise_sessions" VALUES(3,'9d44a6f789cda8b3c40af13f','c46995d18c3a07a82af64066a8d0d52e','made-up',2,'4aae4029c60bf457b1fae58fcad733612b8a8109ee9923a209779966a3fc0b05',NULL,2,0,'[]',NULL,NULL,1.79890720524803042414e+09,NULL,NULL,1,'Q5',NULL,NULL);
CREATE TABLE stopwise_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT stopwise_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "stopwise_version" VALUES('0002');
CREATE INDEX ix_stopwise_sessions_name_number ON stopwise_sessions (name, number);
CREATE INDEX ix_stopwise_sessions_deadline ON stopwise_sessions (deadline);
COMMIT;
