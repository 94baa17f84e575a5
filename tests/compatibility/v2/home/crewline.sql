BEGIN TRANSACTION;
CREATE TABLE agents (
        id TEXT PRIMARY KEY,
        project_id TEXT NOT NULL,
        name TEXT NOT NULL,
        host TEXT NOT NULL,
        cwd TEXT NOT NULL,
        worktree TEXT NOT NULL,
        seen_at REAL NOT NULL,
        role TEXT NOT NULL,
        goal TEXT NOT NULL,
        summary TEXT NOT NULL,
        summary_at REAL NOT NULL,
        title TEXT NOT NULL,
        working_on TEXT NOT NULL,
        policy TEXT NOT NULL,
        device TEXT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "agents" VALUES('a-32k6cfga9hrk','p-y78e3tw0znzv','ann','generic','/STORED-ROOT/project','/STORED-ROOT/project',1.79871040138136887545e+09,'dev','','',0.0,'','[]','{"talk": "open"}','');
INSERT INTO "agents" VALUES('a-34b13a9c3047','a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945:p-wpp77ehp9gtr','human@lab','person','/STORED-OUTSIDE/lab/project','',2.0160675048828125e-03,'','','',0.0,'','[]','{}','a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945');
INSERT INTO "agents" VALUES('a-4a5f65fd2dea','p-y78e3tw0znzv','human@laptop','person','','',1.79871046939698052405e+09,'','','',0.0,'','[]','{}','85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15');
INSERT INTO "agents" VALUES('a-5z51ztr8r4df','p-y78e3tw0znzv','bob','generic','/STORED-ROOT/project','/STORED-ROOT/project',1.79871040150842094419e+09,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-6b8hmgw4rwhn','p-y78e3tw0znzv','dan','claude','/STORED-ROOT/project','/STORED-ROOT/project',1.79871054720437479018e+09,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-bdbzvdvtagzs','p-y78e3tw0znzv','lively-finch','claude','/STORED-ROOT/project','/STORED-ROOT/project',1.79871043944993352892e+09,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-fab8sxnqzmny','p-y78e3tw0znzv','bot','generic','/STORED-ROOT/project','/STORED-ROOT/project',1.79871040280581831927e+09,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-ks7hjbmx1gs4','p-y78e3tw0znzv','gentle-robin','claude','/STORED-ROOT/project','/STORED-ROOT/project',1.79871052281952047355e+09,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-qt3emaz8mz7s','a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945:p-wpp77ehp9gtr','heron@lab','generic','/STORED-OUTSIDE/lab/project','',1.79871054549693274501e+09,'','','',0.0,'','[]','{}','a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945');
INSERT INTO "agents" VALUES('a-rx6h6vfse4za','p-y78e3tw0znzv','eager-rabbit','claude','/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work','/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work',1.79871048652684903139e+09,'dev','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-x07vx5ke35qt','p-y78e3tw0znzv','otter@laptop','generic','/STORED-OUTSIDE/laptop/project','',1.79871045661258697513e+09,'','','',0.0,'','[]','{}','85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15');
INSERT INTO "agents" VALUES('a-xk1sykb9agta','p-y78e3tw0znzv','cat','generic','/STORED-ROOT/project','/STORED-ROOT/project',1.79871042116369605069e+09,'','','',0.0,'','[]','{}','');
CREATE TABLE approvals (
        project_id TEXT NOT NULL,
        path TEXT NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (project_id, path, digest)
    ) WITHOUT ROWID;
INSERT INTO "approvals" VALUES('p-y78e3tw0znzv','.crewline/project.yml','90e3aa344dbd7e2352412985e5b52c204f12efddce60829d61011d60ceb22c30');
CREATE TABLE asks (
        seq INTEGER PRIMARY KEY,
        project_id TEXT NOT NULL,
        task_id TEXT,
        questions TEXT NOT NULL
    );
INSERT INTO "asks" VALUES(40,'p-y78e3tw0znzv',NULL,'[{"text": "Which port?", "options": [], "multiple": false}]');
INSERT INTO "asks" VALUES(50,'p-y78e3tw0znzv',NULL,'[{"text": "This session asks for permission to use Bash. Any answer but Allow denies it.\ncommand: bash -c ''echo x >> allowed''", "options": ["Allow", "Deny"], "multiple": false}]');
CREATE TABLE bindings (key TEXT PRIMARY KEY, agent_id TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('link:271e568f02344caa','a-32k6cfga9hrk');
INSERT INTO "bindings" VALUES('link:c1b58d45e06bc2ca','a-5z51ztr8r4df');
INSERT INTO "bindings" VALUES('conversation:claude:f1cba841-d7ec-4c8e-94ac-b2c1725344e1','a-6b8hmgw4rwhn');
INSERT INTO "bindings" VALUES('process:claude:10006:18190.19','a-6b8hmgw4rwhn');
INSERT INTO "bindings" VALUES('conversation:claude:5e0994bf-cddd-49ef-8594-4f8095ac1ded','a-bdbzvdvtagzs');
INSERT INTO "bindings" VALUES('process:claude:8179:18080.96','a-bdbzvdvtagzs');
INSERT INTO "bindings" VALUES('was-worker:a-bdbzvdvtagzs','a-bdbzvdvtagzs');
INSERT INTO "bindings" VALUES('token:578577edc0ffa79eb25c17b469419f1b7d1b80684adabf550f1a9f57afe3c4d5','a-fab8sxnqzmny');
INSERT INTO "bindings" VALUES('conversation:claude:3f5d-one','a-ks7hjbmx1gs4');
INSERT INTO "bindings" VALUES('conversation:claude:9a076a8e-8830-418b-a70e-c0888800851f','a-rx6h6vfse4za');
INSERT INTO "bindings" VALUES('process:claude:8769:18126.49','a-rx6h6vfse4za');
INSERT INTO "bindings" VALUES('was-worker:a-rx6h6vfse4za','a-rx6h6vfse4za');
INSERT INTO "bindings" VALUES('link:9f892dc90674f0b6','a-xk1sykb9agta');
CREATE TABLE briefs (
        id TEXT PRIMARY KEY,
        project_id TEXT NOT NULL,
        is_over INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "briefs" VALUES('b-2sn43jxgf8xt','p-y78e3tw0znzv',1,1.79871042260844421381e+09,'{"id":"b-2sn43jxgf8xt","project_id":"p-y78e3tw0znzv","agent_id":"a-xk1sykb9agta","agent":"cat","host":"generic","worktree":"/STORED-ROOT/project","reason":"it handed the work over","created_at":1798710421.1862288,"conversation":"link:9f892dc90674f0b6","journal":{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""},"session_notes":{"accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"}},"in_hand":{"tasks":[],"leases":[],"questions":[],"mail":[]},"step":"done","changed_at":1798710422.6084442,"is_driven":false,"title":"Add discounts","words":"Half done.","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"81661e4e4362fac37af058f7fee241601f27debc","files":[{"path":"src/b.py","how":"modified","changed_at":1798710421.0864797,"old_path":""}],"commits":[],"more_files":0},"not_its_own":{},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[],"others":{}},"snapshot":{"commit":"1c1fb6606ee5acd66ebe5ef0d55953a61e97a7d5","base":"81661e4e4362fac37af058f7fee241601f27debc","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-2sn43jxgf8xt.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-tzkb4n8tg65y"],"waiting_ids":[],"is_placed":false,"stand_in_id":"","own_host":"generic","own_model":"","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"switches":[],"purpose":"","resume_at":null,"needs_person":false,"unmarked_ids":[],"is_watched":false,"is_for_team":false,"is_sent":false,"request":"9c9a6b6adaf5191b"},"device":"","marks":{"link:9f892dc90674f0b6":[0.0,0]},"images":[],"unkept":0,"awaited_on":"","other_worktrees":[],"left_behind":""}','# Brief b-2sn43jxgf8xt: Add discounts

cat (generic) was working in /STORED-ROOT/project when it handed the work over, at 2026-12-31 09:47 UTC.

## The host''s state
> t-tzkb4n8tg65y, as Crewline wrote it: Finish the work that cat began. Its brief says what that is.

## In cat''s own words
> Half done.

## Uncommitted changes
- src/b.py: modified

## What is not here
Search the conversation, tools'' output included, with Crewline''s tasks(id="b-2sn43jxgf8xt", query="words"), or read it in /STORED-ROOT/home/.crewline/briefs/b-2sn43jxgf8xt.jsonl.

## Record
- Branch: main at 81661e4e4362
- Snapshot: 1c1fb6606ee5acd66ebe5ef0d55953a61e97a7d5
');
INSERT INTO "briefs" VALUES('b-agbbz0hrgqrc','p-y78e3tw0znzv',1,1.79871052290437078479e+09,'{"id":"b-agbbz0hrgqrc","project_id":"p-y78e3tw0znzv","agent_id":"a-ks7hjbmx1gs4","agent":"gentle-robin","host":"claude","worktree":"/STORED-ROOT/project","reason":"the operator moved the work","created_at":1798710522.8200433,"conversation":"conversation:claude:3f5d-one","journal":{"first_request":"Add coupons","requests":["Add coupons"],"interrupted":[],"outcome":"open","turns":[[1798706921.609037,1798706921.609037]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""},"session_notes":{"transcript":"/STORED-ROOT/home/.claude/projects/-tmp-p-TduJ-t-test-record0-desk-project/3f5d-one.jsonl","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"conversation":"conversation:claude:3f5d-one"},"in_hand":{"tasks":[],"leases":[],"questions":[],"mail":[]},"step":"done","changed_at":1798710522.9043708,"is_driven":false,"title":"Add coupons","words":"","tokens":null,"window":null,"tokens_after":null,"transcript":"/STORED-ROOT/home/.claude/projects/-tmp-p-TduJ-t-test-record0-desk-project/3f5d-one.jsonl","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"08e793df63aee158d3c71aabbaa56540dd185071","files":[],"commits":[{"id":"08e793df63aee158d3c71aabbaa56540dd185071","subject":"Add a sale","at":1798710487.0},{"id":"81661e4e4362fac37af058f7fee241601f27debc","subject":"Furnish","at":1798710394.0},{"id":"624ded803a3ceb871d603cf439469f51a542bac8","subject":"Start","at":1798710394.0}],"more_files":0},"not_its_own":{},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[],"others":{}},"snapshot":null,"warnings":[],"parked":{"task_ids":[],"waiting_ids":[],"is_placed":false,"stand_in_id":"","own_host":"","own_model":"","accounts":{},"switches":[],"purpose":"","resume_at":null,"needs_person":false,"unmarked_ids":[],"is_watched":false,"is_for_team":false,"is_sent":false,"request":""},"device":"","marks":{"conversation:claude:3f5d-one":[1798706921.609037,0]},"images":[],"unkept":0,"awaited_on":"","other_worktrees":[],"left_behind":""}','# Brief b-agbbz0hrgqrc: Add coupons

gentle-robin (claude) was working in /STORED-ROOT/project when the operator moved the work, at 2026-12-31 09:48 UTC.

## What the operator said
Word for word and in order, in this section''s lines marked ">". No other section is the operator''s.
Each rule holds until a later message lifts it.

1. The operator, in the last request (not yet answered):
> Add coupons

## Commits since the work began
- 08e793df63ae "Add a sale"
- 81661e4e4362 "Furnish"
- 624ded803a3c "Start"

## What is not here
Search the conversation, tools'' output included, with Crewline''s tasks(id="b-agbbz0hrgqrc", query="words"), or read it in /STORED-ROOT/home/.crewline/briefs/b-agbbz0hrgqrc.jsonl.

## Record
- Branch: main at 08e793df63ae
- Transcript: /STORED-ROOT/home/.claude/projects/-tmp-p-TduJ-t-test-record0-desk-project/3f5d-one.jsonl
');
INSERT INTO "briefs" VALUES('b-cze85rvrr9zf','p-y78e3tw0znzv',0,1.7987105243138306141e+09,'{"id":"b-cze85rvrr9zf","project_id":"p-y78e3tw0znzv","agent_id":"a-5z51ztr8r4df","agent":"bob","host":"generic","worktree":"/STORED-ROOT/project","reason":"the operator moved the work","created_at":1798710524.15263,"conversation":"link:c1b58d45e06bc2ca","journal":{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""},"session_notes":{"accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"}},"in_hand":{"tasks":["t-dfenj5e8s8hm \"Round\""],"leases":[],"questions":[],"mail":[]},"step":"ready","changed_at":1798710524.3138306,"is_driven":false,"title":"","words":"","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"08e793df63aee158d3c71aabbaa56540dd185071","files":[],"commits":[],"more_files":0},"not_its_own":{},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[],"others":{}},"snapshot":{"commit":"c6c7107c24f5ae9c6239ef91821775f97f1a2356","base":"08e793df63aee158d3c71aabbaa56540dd185071","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-cze85rvrr9zf.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-dfenj5e8s8hm"],"waiting_ids":["t-dfenj5e8s8hm"],"is_placed":false,"stand_in_id":"","own_host":"generic","own_model":"","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"switches":[],"purpose":"","resume_at":null,"needs_person":false,"unmarked_ids":[],"is_watched":false,"is_for_team":false,"is_sent":false,"request":""},"device":"","marks":{"link:c1b58d45e06bc2ca":[0.0,0]},"images":[],"unkept":0,"awaited_on":"","other_worktrees":[],"left_behind":""}','# Brief b-cze85rvrr9zf

bob (generic) was working in /STORED-ROOT/project when the operator moved the work, at 2026-12-31 09:48 UTC.

## Tasks
- t-dfenj5e8s8hm "Round"

## What is not here
Search the conversation, tools'' output included, with Crewline''s tasks(id="b-cze85rvrr9zf", query="words"), or read it in /STORED-ROOT/home/.crewline/briefs/b-cze85rvrr9zf.jsonl.

## Record
- Branch: main at 08e793df63ae
- Snapshot: c6c7107c24f5ae9c6239ef91821775f97f1a2356
');
INSERT INTO "briefs" VALUES('b-axzbn9j51ssf','p-y78e3tw0znzv',0,1.79871054521541357037e+09,'{"id":"b-axzbn9j51ssf","project_id":"p-y78e3tw0znzv","agent_id":"a-32k6cfga9hrk","agent":"ann","host":"generic","worktree":"/STORED-ROOT/project","reason":"it handed the work over","created_at":1798710544.9209278,"conversation":"link:271e568f02344caa","journal":{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""},"session_notes":{"accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"}},"in_hand":{"tasks":[],"leases":[{"id":"l-bvs2p6sd2g5r","holder_id":"a-32k6cfga9hrk","resource":{"shape":"folder","text":"src","project_id":"p-y78e3tw0znzv","worktree":"/STORED-ROOT/project","ignores_case":false,"label":"src/**"},"scope":"worktree","ttl":3600.0,"note":"","expires_at":1798714143.8538055}],"questions":["m-9rezxxjc5te9 asked of human: \"Which port?\""],"mail":[]},"step":"ready","changed_at":1798710545.2154136,"is_driven":false,"title":"Round totals","words":"Never up.","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"08e793df63aee158d3c71aabbaa56540dd185071","files":[],"commits":[],"more_files":0},"not_its_own":{},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[],"others":{}},"snapshot":{"commit":"c6c7107c24f5ae9c6239ef91821775f97f1a2356","base":"08e793df63aee158d3c71aabbaa56540dd185071","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-axzbn9j51ssf.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-3wg9hsvn4735"],"waiting_ids":["t-3wg9hsvn4735"],"is_placed":false,"stand_in_id":"","own_host":"generic","own_model":"","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"switches":[],"purpose":"","resume_at":null,"needs_person":false,"unmarked_ids":[],"is_watched":false,"is_for_team":false,"is_sent":false,"request":"c46cf7623205f9e6"},"device":"","marks":{"link:271e568f02344caa":[0.0,0]},"images":[],"unkept":0,"awaited_on":"","other_worktrees":[],"left_behind":""}','# Brief b-axzbn9j51ssf: Round totals

ann (generic) was working in /STORED-ROOT/project when it handed the work over, at 2026-12-31 09:49 UTC.

## The host''s state
> t-3wg9hsvn4735, as Crewline wrote it: Finish the work that ann began. Its brief says what that is.

## In ann''s own words
> Never up.

## Leases
- src/**

## Open questions
- m-9rezxxjc5te9 asked of human: "Which port?"

## What is not here
Search the conversation, tools'' output included, with Crewline''s tasks(id="b-axzbn9j51ssf", query="words"), or read it in /STORED-ROOT/home/.crewline/briefs/b-axzbn9j51ssf.jsonl.

## Record
- Branch: main at 08e793df63ae
- Snapshot: c6c7107c24f5ae9c6239ef91821775f97f1a2356
');
CREATE TABLE delegations (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "delegations" VALUES('t-1v66ez50b9sa:a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945','{"id":"t-1v66ez50b9sa:a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945","task_id":"t-1v66ez50b9sa","device":"a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945","is_ours":true,"round":1798710545528558,"said":1798710545528981,"heard":0,"last":"","told":75}');
CREATE TABLE deliveries (
        seq INTEGER NOT NULL,
        recipient_id TEXT NOT NULL,
        state TEXT NOT NULL,
        wakes INTEGER NOT NULL,
        awaited INTEGER NOT NULL,
        offers INTEGER NOT NULL,
        link_id TEXT,
        call_number INTEGER,
        detail TEXT NOT NULL,
        changed_at REAL NOT NULL,
        PRIMARY KEY (seq, recipient_id)
    ) WITHOUT ROWID;
INSERT INTO "deliveries" VALUES(1,'a-32k6cfga9hrk','queued',1,0,0,NULL,NULL,'',1.79871040348043513294e+09);
INSERT INTO "deliveries" VALUES(2,'human:p-y78e3tw0znzv','read',1,0,1,'2e10380e801a9bee',1,'',1.79871040384619355206e+09);
INSERT INTO "deliveries" VALUES(3,'a-5z51ztr8r4df','queued',1,0,0,NULL,NULL,'',1.798710404576227665e+09);
INSERT INTO "deliveries" VALUES(4,'a-32k6cfga9hrk','queued',1,0,0,NULL,NULL,'',1.79871040458444356917e+09);
INSERT INTO "deliveries" VALUES(5,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871040458474707604e+09);
INSERT INTO "deliveries" VALUES(6,'a-32k6cfga9hrk','queued',0,0,0,NULL,NULL,'',1.79871040527007293704e+09);
INSERT INTO "deliveries" VALUES(7,'a-5z51ztr8r4df','queued',0,0,0,NULL,NULL,'',1.79871040527021431925e+09);
INSERT INTO "deliveries" VALUES(8,'a-32k6cfga9hrk','queued',0,0,0,NULL,NULL,'',1.79871040591681790351e+09);
INSERT INTO "deliveries" VALUES(9,'a-5z51ztr8r4df','queued',0,0,0,NULL,NULL,'',1.79871040635326313967e+09);
INSERT INTO "deliveries" VALUES(10,'a-32k6cfga9hrk','replaced',1,0,0,NULL,NULL,'',1.79871041182141685492e+09);
INSERT INTO "deliveries" VALUES(11,'human:p-y78e3tw0znzv','replaced',0,0,0,NULL,NULL,'',1.79871041235345387456e+09);
INSERT INTO "deliveries" VALUES(12,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871041189615035052e+09);
INSERT INTO "deliveries" VALUES(13,'a-32k6cfga9hrk','replaced',1,0,0,NULL,NULL,'',1.79871041235313940042e+09);
INSERT INTO "deliveries" VALUES(14,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871041235333204268e+09);
INSERT INTO "deliveries" VALUES(15,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.7987104124316966534e+09);
INSERT INTO "deliveries" VALUES(16,'a-32k6cfga9hrk','queued',0,0,0,NULL,NULL,'',1.79871041403285455702e+09);
INSERT INTO "deliveries" VALUES(17,'a-5z51ztr8r4df','queued',0,0,0,NULL,NULL,'',1.79871041403313803672e+09);
INSERT INTO "deliveries" VALUES(18,'human:p-y78e3tw0znzv','answered',1,0,0,NULL,NULL,'',1.79871042107020711903e+09);
INSERT INTO "deliveries" VALUES(19,'a-32k6cfga9hrk','queued',1,0,0,NULL,NULL,'',1.79871042107005333905e+09);
INSERT INTO "deliveries" VALUES(20,'a-xk1sykb9agta','queued',0,0,0,NULL,NULL,'',1.79871042118019247059e+09);
INSERT INTO "deliveries" VALUES(21,'a-xk1sykb9agta','replaced',1,0,0,NULL,NULL,'',1.79871042119274568557e+09);
INSERT INTO "deliveries" VALUES(22,'a-32k6cfga9hrk','replaced',0,0,0,NULL,NULL,'',1.79871042260790777204e+09);
INSERT INTO "deliveries" VALUES(23,'a-5z51ztr8r4df','replaced',0,0,0,NULL,NULL,'',1.7987104226080009937e+09);
INSERT INTO "deliveries" VALUES(24,'a-xk1sykb9agta','queued',1,0,0,NULL,NULL,'',1.79871042260827469824e+09);
INSERT INTO "deliveries" VALUES(25,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871043097253918642e+09);
INSERT INTO "deliveries" VALUES(26,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871043122519779205e+09);
INSERT INTO "deliveries" VALUES(27,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871043355507802966e+09);
INSERT INTO "deliveries" VALUES(28,'human:p-y78e3tw0znzv','replaced',0,0,0,NULL,NULL,'',1.79871043922051692008e+09);
INSERT INTO "deliveries" VALUES(29,'human:p-y78e3tw0znzv','queued',1,0,0,NULL,NULL,'',1798710439.22038);
INSERT INTO "deliveries" VALUES(30,'a-bdbzvdvtagzs','queued',0,0,0,NULL,NULL,'',1.79871043939350342757e+09);
INSERT INTO "deliveries" VALUES(31,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.7987104562484083175e+09);
INSERT INTO "deliveries" VALUES(32,'human:p-y78e3tw0znzv','replaced',0,0,0,NULL,NULL,'',1.79871048584893488886e+09);
INSERT INTO "deliveries" VALUES(33,'human:p-y78e3tw0znzv','queued',1,0,0,NULL,NULL,'',1.79871048584873414032e+09);
INSERT INTO "deliveries" VALUES(34,'a-rx6h6vfse4za','queued',0,0,0,NULL,NULL,'',1.79871048635484528542e+09);
INSERT INTO "deliveries" VALUES(35,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871048912241482736e+09);
INSERT INTO "deliveries" VALUES(36,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871049056135416024e+09);
INSERT INTO "deliveries" VALUES(37,'human:p-y78e3tw0znzv','queued',0,0,0,NULL,NULL,'',1.79871052321729254725e+09);
INSERT INTO "deliveries" VALUES(38,'a-32k6cfga9hrk','queued',0,0,0,NULL,NULL,'',1.79871052416168403622e+09);
INSERT INTO "deliveries" VALUES(39,'a-xk1sykb9agta','queued',0,0,0,NULL,NULL,'',1.79871052416233277327e+09);
INSERT INTO "deliveries" VALUES(40,'human:p-y78e3tw0znzv','queued',1,1,0,NULL,NULL,'',1.79871054488966441151e+09);
INSERT INTO "deliveries" VALUES(41,'a-5z51ztr8r4df','queued',1,0,0,NULL,NULL,'',1.79871054490226054195e+09);
INSERT INTO "deliveries" VALUES(42,'a-32k6cfga9hrk','replaced',1,0,0,NULL,NULL,'',1.79871054492744731909e+09);
INSERT INTO "deliveries" VALUES(43,'a-5z51ztr8r4df','queued',0,0,0,NULL,NULL,'',1.79871054492833352088e+09);
INSERT INTO "deliveries" VALUES(44,'a-xk1sykb9agta','queued',0,0,0,NULL,NULL,'',1.79871054493602800373e+09);
INSERT INTO "deliveries" VALUES(45,'a-qt3emaz8mz7s','relayed',0,0,0,NULL,NULL,'',1.79871054555151104921e+09);
INSERT INTO "deliveries" VALUES(46,'a-x07vx5ke35qt','queued',0,0,0,NULL,NULL,'',1.79871054560411119463e+09);
INSERT INTO "deliveries" VALUES(47,'a-6b8hmgw4rwhn','read',0,0,1,'54cb8d29df54f73d',5,'',1.79871054894837355611e+09);
INSERT INTO "deliveries" VALUES(48,'a-6b8hmgw4rwhn','read',0,0,1,'54cb8d29df54f73d',5,'',1.79871054894842028618e+09);
INSERT INTO "deliveries" VALUES(49,'a-6b8hmgw4rwhn','queued',0,0,0,NULL,NULL,'',1.79871054894885015491e+09);
INSERT INTO "deliveries" VALUES(50,'human:p-y78e3tw0znzv','queued',1,1,0,NULL,NULL,'',1.79871054965417599682e+09);
CREATE TABLE devices (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "devices" VALUES('a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945','{"id":"a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945","name":"lab","trust":"act","pairing":"paired","relays":["ws://stored-relay.invalid"],"queued":1798710545510566,"received":0,"pulse":1798710568459387,"word":0,"seen_at":1798710545.4954855,"confirmed":0,"settled":0,"tag":"95ef44a8b6869cb7","took":"","notices_forks":true,"delegates":true,"calls_itself":""}');
INSERT INTO "devices" VALUES('85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15','{"id":"85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15","name":"laptop","trust":"act","pairing":"none","relays":[],"queued":1798710545604725,"received":0,"pulse":1798710455756191,"word":0,"seen_at":1798710521.666635,"confirmed":0,"settled":0,"tag":"5d3e2b7b6aff1dec","took":"","notices_forks":true,"delegates":true,"calls_itself":""}');
CREATE TABLE dialogs (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "dialogs" VALUES('m-2fnke33h0nvq','{"id":"m-2fnke33h0nvq","seq":50,"anchor":"process:claude:10006:18190.19","key":"12237654-e627-480c-a28a-2e902435224b","is_allowed":null,"is_with_host":false}');
CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        project_id TEXT NOT NULL,
        at REAL NOT NULL,
        kind TEXT NOT NULL,
        actor TEXT NOT NULL,
        what TEXT NOT NULL,
        subject TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,'p-y78e3tw0znzv',1.79871040138737583154e+09,'agent','ann','came online','','generic');
INSERT INTO "events" VALUES(2,'p-y78e3tw0znzv',1798710401.50871,'agent','bob','came online','','generic');
INSERT INTO "events" VALUES(3,'p-y78e3tw0znzv',1.79871040591667556759e+09,'room','human','created','#design','');
INSERT INTO "events" VALUES(4,'p-y78e3tw0znzv',1.79871040591696548455e+09,'room','human','invited to','#design','ann');
INSERT INTO "events" VALUES(5,'p-y78e3tw0znzv',1.79871040635343694682e+09,'room','human','invited to','#design','bob');
INSERT INTO "events" VALUES(6,'p-y78e3tw0znzv',1.79871040746771121022e+09,'room','human','took out of','#design','bob');
INSERT INTO "events" VALUES(7,'p-y78e3tw0znzv',1.79871040837698507311e+09,'note','human','wrote','port','');
INSERT INTO "events" VALUES(8,'p-y78e3tw0znzv',1.79871040950604939466e+09,'lease','human','leased','docs/**','');
INSERT INTO "events" VALUES(9,'p-y78e3tw0znzv',1.79871041036491799347e+09,'lease','human','released','docs/**','');
INSERT INTO "events" VALUES(10,'p-y78e3tw0znzv',1.79871041089547920228e+09,'task','human','created','t-nkjq90dfnj5z','');
INSERT INTO "events" VALUES(11,'p-y78e3tw0znzv',1.79871041134867167476e+09,'task','human','edited','t-nkjq90dfnj5z','assignee');
INSERT INTO "events" VALUES(12,'p-y78e3tw0znzv',1.79871041179495596892e+09,'task','human','reported','t-nkjq90dfnj5z','Soon');
INSERT INTO "events" VALUES(13,'p-y78e3tw0znzv',1.79871041182156348229e+09,'task','ann','claimed','t-nkjq90dfnj5z','');
INSERT INTO "events" VALUES(14,'p-y78e3tw0znzv',1.79871041189599275593e+09,'task','ann','submitted','t-nkjq90dfnj5z','Done.');
INSERT INTO "events" VALUES(15,'p-y78e3tw0znzv',1.79871041229890727989e+09,'task','human','sent back','t-nkjq90dfnj5z','Because');
INSERT INTO "events" VALUES(16,'p-y78e3tw0znzv',1.79871041235321879386e+09,'task','ann','claimed','t-nkjq90dfnj5z','');
INSERT INTO "events" VALUES(17,'p-y78e3tw0znzv',1.7987104124315271377e+09,'task','ann','submitted','t-nkjq90dfnj5z','Done.');
INSERT INTO "events" VALUES(18,'p-y78e3tw0znzv',1798710412.81279,'task','human','accepted','t-nkjq90dfnj5z','Because');
INSERT INTO "events" VALUES(19,'p-y78e3tw0znzv',1.79871041323745322225e+09,'task','human','created','t-sxy3q6p7ef8b','');
INSERT INTO "events" VALUES(20,'p-y78e3tw0znzv',1.79871041363207912443e+09,'task','human','claimed','t-sxy3q6p7ef8b','');
INSERT INTO "events" VALUES(21,'p-y78e3tw0znzv',1.79871041403236985208e+09,'task','human','released','t-sxy3q6p7ef8b','Because');
INSERT INTO "events" VALUES(22,'p-y78e3tw0znzv',1.79871041447322678559e+09,'task','human','created','t-7n656q88w09n','');
INSERT INTO "events" VALUES(23,'p-y78e3tw0znzv',1.79871041497397160533e+09,'task','human','claimed','t-7n656q88w09n','');
INSERT INTO "events" VALUES(24,'p-y78e3tw0znzv',1.79871041541317725183e+09,'task','human','completed','t-7n656q88w09n','Because');
INSERT INTO "events" VALUES(25,'p-y78e3tw0znzv',1.7987104157896192073e+09,'task','human','created','t-yedkz57np3kv','');
INSERT INTO "events" VALUES(26,'p-y78e3tw0znzv',1.7987104162601602077e+09,'task','human','claimed','t-yedkz57np3kv','');
INSERT INTO "events" VALUES(27,'p-y78e3tw0znzv',1.79871041673078536993e+09,'task','human','failed','t-yedkz57np3kv','Because');
INSERT INTO "events" VALUES(28,'p-y78e3tw0znzv',1.79871041723597717282e+09,'task','human','created','t-s3w1w4nzztre','');
INSERT INTO "events" VALUES(29,'p-y78e3tw0znzv',1.79871041762242722507e+09,'task','human','claimed','t-s3w1w4nzztre','');
INSERT INTO "events" VALUES(30,'p-y78e3tw0znzv',1.7987104180722329617e+09,'task','human','canceled','t-s3w1w4nzztre','Because');
INSERT INTO "events" VALUES(31,'p-y78e3tw0znzv',1.79871041850580430025e+09,'task','human','created','t-899e1y74d763','');
INSERT INTO "events" VALUES(32,'p-y78e3tw0znzv',1.79871041892404174809e+09,'task','human','shelved','t-899e1y74d763','');
INSERT INTO "events" VALUES(33,'p-y78e3tw0znzv',1.79871042116393828388e+09,'agent','cat','came online','','generic');
INSERT INTO "events" VALUES(34,'p-y78e3tw0znzv',1.79871042118660759922e+09,'brief','cat','began a handoff','b-2sn43jxgf8xt','it handed the work over');
INSERT INTO "events" VALUES(35,'p-y78e3tw0znzv',1.79871042118708062166e+09,'task','crewline','created','t-tzkb4n8tg65y','Finish the work that cat began. Its brief says what that is.');
INSERT INTO "events" VALUES(36,'p-y78e3tw0znzv',1.79871042119280433657e+09,'task','cat','parked','t-tzkb4n8tg65y','It handed the work over. Brief: b-2sn43jxgf8xt.');
INSERT INTO "events" VALUES(37,'p-y78e3tw0znzv',1.79871042260808444018e+09,'task','human','canceled','t-tzkb4n8tg65y','');
INSERT INTO "events" VALUES(38,'p-y78e3tw0znzv',1.79871042867281985284e+09,'run','human','started','r-34ddb70ca21t','Add coupons');
INSERT INTO "events" VALUES(39,'p-y78e3tw0znzv',1.7987104299161877632e+09,'run','crewline','had a check pass in','r-34ddb70ca21t','"true"');
INSERT INTO "events" VALUES(40,'p-y78e3tw0znzv',1.79871043121337199216e+09,'task','crewline','created','t-5kpm1sr13fe8','Accept r-34ddb70ca21t, or send it back.');
INSERT INTO "events" VALUES(41,'p-y78e3tw0znzv',1.79871043122498869898e+09,'task','crewline','submitted','t-5kpm1sr13fe8','No check was run here.
Read it: crewline runs pr r-34ddb70ca21t; git diff 81661e4e4362 crewline/add-coupons-34ddb7
qa: The check "true" passed on 81661e4e4362, but is unverified: it also passes when the worktree''s source files are spoilt, so it does not test this branch''s code.');
INSERT INTO "events" VALUES(42,'p-y78e3tw0znzv',1.79871043269129657748e+09,'task','human','accepted','t-5kpm1sr13fe8','');
INSERT INTO "events" VALUES(43,'p-y78e3tw0znzv',1.79871043355465221403e+09,'run','crewline','finished','r-34ddb70ca21t','Add coupons');
INSERT INTO "events" VALUES(44,'p-y78e3tw0znzv',1.79871043641262936597e+09,'task','human','created','t-zhbtqx9b53cr','Say done');
INSERT INTO "events" VALUES(45,'p-y78e3tw0znzv',1.79871043641352248198e+09,'task','crewline','edited','t-zhbtqx9b53cr','assignee');
INSERT INTO "events" VALUES(46,'p-y78e3tw0znzv',1.79871043645378708838e+09,'task','crewline','started a worker','t-zhbtqx9b53cr','w-aem7xqqk4kxw, on claude.');
INSERT INTO "events" VALUES(47,'p-y78e3tw0znzv',1.79871043800096654888e+09,'agent','lively-finch','came online','','claude');
INSERT INTO "events" VALUES(48,'p-y78e3tw0znzv',1.79871043800232672691e+09,'task','lively-finch','claimed','t-zhbtqx9b53cr','');
INSERT INTO "events" VALUES(49,'p-y78e3tw0znzv',1.79871043921991109844e+09,'task','lively-finch','completed','t-zhbtqx9b53cr','Done.');
INSERT INTO "events" VALUES(50,'p-y78e3tw0znzv',1.79871043945075893399e+09,'agent','lively-finch','went offline','','');
INSERT INTO "events" VALUES(51,'p-y78e3tw0znzv',1.79871047721350312237e+09,'task','human','created','t-5dnxr84dz3fx','');
INSERT INTO "events" VALUES(52,'p-y78e3tw0znzv',1.79871047825349664683e+09,'run','human','started','r-w11m339s3bqp','The backlog of 2026-12-31');
INSERT INTO "events" VALUES(53,'p-y78e3tw0znzv',1.79871047951532769208e+09,'run','crewline','had a check pass in','r-w11m339s3bqp','"git diff --quiet"');
INSERT INTO "events" VALUES(54,'p-y78e3tw0znzv',1.7987104818987648487e+09,'task','crewline','edited','t-5dnxr84dz3fx','assignee');
INSERT INTO "events" VALUES(55,'p-y78e3tw0znzv',1.79871048193741512296e+09,'task','crewline','started a worker','t-5dnxr84dz3fx','w-h9wtkrpvqk9e, on claude.');
INSERT INTO "events" VALUES(56,'p-y78e3tw0znzv',1.79871048366773915285e+09,'agent','eager-rabbit','came online','','claude');
INSERT INTO "events" VALUES(57,'p-y78e3tw0znzv',1.79871048367990493772e+09,'task','eager-rabbit','claimed','t-5dnxr84dz3fx','');
INSERT INTO "events" VALUES(58,'p-y78e3tw0znzv',1.79871048584821748733e+09,'task','eager-rabbit','completed','t-5dnxr84dz3fx','Done.');
INSERT INTO "events" VALUES(59,'p-y78e3tw0znzv',1.79871048652756214143e+09,'agent','eager-rabbit','went offline','','');
INSERT INTO "events" VALUES(60,'p-y78e3tw0znzv',1.79871048893824338915e+09,'run','crewline','had a check pass in','r-w11m339s3bqp','"git diff --quiet"');
INSERT INTO "events" VALUES(61,'p-y78e3tw0znzv',1.7987104891222822666e+09,'task','crewline','reported','t-5dnxr84dz3fx','It passed the checks, and has landed on crewline/work-2026-12-31-w11m33, as 08e793df63ae.');
INSERT INTO "events" VALUES(62,'p-y78e3tw0znzv',1.79871049056057929994e+09,'run','crewline','finished','r-w11m339s3bqp','The backlog of 2026-12-31');
INSERT INTO "events" VALUES(63,'p-y78e3tw0znzv',1.79871049494175887107e+09,'run','human','pushed','r-w11m339s3bqp','http://github.localhost/acme/shop/pull/1');
INSERT INTO "events" VALUES(64,'p-y78e3tw0znzv',1.79871049841599631308e+09,'run','human','applied','r-w11m339s3bqp','The backlog of 2026-12-31');
INSERT INTO "events" VALUES(65,'p-y78e3tw0znzv',1.79871052282021903993e+09,'brief','gentle-robin','began a handoff','b-agbbz0hrgqrc','the operator moved the work');
INSERT INTO "events" VALUES(66,'p-y78e3tw0znzv',1.79871052319067454335e+09,'task','human','created','t-dfenj5e8s8hm','');
INSERT INTO "events" VALUES(67,'p-y78e3tw0znzv',1.7987105232171187401e+09,'task','bob','claimed','t-dfenj5e8s8hm','');
INSERT INTO "events" VALUES(68,'p-y78e3tw0znzv',1.79871052415308809281e+09,'brief','bob','began a handoff','b-cze85rvrr9zf','the operator moved the work');
INSERT INTO "events" VALUES(69,'p-y78e3tw0znzv',1.79871052416083049771e+09,'task','bob','parked','t-dfenj5e8s8hm','The operator moved the work. Brief: b-cze85rvrr9zf.');
INSERT INTO "events" VALUES(70,'p-y78e3tw0znzv',1.79871054386455082895e+09,'lease','ann','leased','src/**','');
INSERT INTO "events" VALUES(71,'p-y78e3tw0znzv',1.79871054490150833124e+09,'task','ann','created','t-940zjbrzqkxg','');
INSERT INTO "events" VALUES(72,'p-y78e3tw0znzv',1.79871054492134261129e+09,'brief','ann','began a handoff','b-axzbn9j51ssf','it handed the work over');
INSERT INTO "events" VALUES(73,'p-y78e3tw0znzv',1.79871054492205214494e+09,'task','crewline','created','t-3wg9hsvn4735','Finish the work that ann began. Its brief says what that is.');
INSERT INTO "events" VALUES(74,'p-y78e3tw0znzv',1.79871054492757296563e+09,'task','ann','parked','t-3wg9hsvn4735','It handed the work over. Brief: b-axzbn9j51ssf.');
INSERT INTO "events" VALUES(75,'p-y78e3tw0znzv',1.79871054552830100057e+09,'task','ann','created','t-1v66ez50b9sa','');
INSERT INTO "events" VALUES(76,'p-y78e3tw0znzv',1.79871054559811329844e+09,'note','ann','wrote','relay','');
INSERT INTO "events" VALUES(77,'p-y78e3tw0znzv',1.79871054720463800433e+09,'agent','dan','came online','','claude');
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('dashboard','');
INSERT INTO "facts" VALUES('device.id','b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8');
INSERT INTO "facts" VALUES('device.listening','{"ws://stored-relay.invalid": 1798711369.7601135}');
INSERT INTO "facts" VALUES('device.number','1798710445911483');
INSERT INTO "facts" VALUES('device.stamps','{"aa25baaaecd4001ca88dd593cfc1b65c": 1798710445911484}');
INSERT INTO "facts" VALUES('dropped_seq','31');
INSERT INTO "facts" VALUES('http.port','45875');
INSERT INTO "facts" VALUES('imports:p-y78e3tw0znzv','[{"task_id":"t-5dnxr84dz3fx","plan":"/STORED-ROOT/project/plan.md","titles":["add a sale"],"section":"","digest":"","source":""}]');
INSERT INTO "facts" VALUES('notify.last','3');
INSERT INTO "facts" VALUES('notify.progress','{"5dfd2bb11fe11d9e": {"sent": 3, "sent_at": [1798710531.5070968, 1798710549.31964], "failures": 0, "problem": ""}}');
INSERT INTO "facts" VALUES('ports','{"/STORED-ROOT/project": 23180, "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.check": 25440, "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.probe.check": 27480, "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work": 27880, "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work.check": 22440}');
INSERT INTO "facts" VALUES('probe','1798710445.0350327');
INSERT INTO "facts" VALUES('relays.variables','{"PATH": "/STORED-ROOT/bin"}');
INSERT INTO "facts" VALUES('settings.last_good','[device]
name = "desk"

[guard]

[projects."/STORED-ROOT/project".watch]
auto_resume = false

[workers]
env = ["ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_ENABLE_TODO_TOOLS", "HTTPS_PROXY", "NO_PROXY"]

[notify]
urls = ["json://127.0.0.1:45849/"]

[permissions]
remote = true
');
INSERT INTO "facts" VALUES('setups','{}');
INSERT INTO "facts" VALUES('starts:claude','{"t-5dnxr84dz3fx": 1798710481.9377015, "t-zhbtqx9b53cr": 1798710436.453843}');
CREATE TABLE job_groups (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "job_groups" VALUES('r-34ddb70ca21t','{"id":"r-34ddb70ca21t","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"paused_for":"","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"pressed_at":1798710428.6723547,"reserve":0}');
INSERT INTO "job_groups" VALUES('r-w11m339s3bqp','{"id":"r-w11m339s3bqp","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"paused_for":"","accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"pressed_at":1798710478.2532256,"reserve":10}');
CREATE TABLE jobs (task_id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "jobs" VALUES('t-zhbtqx9b53cr','{"task_id":"t-zhbtqx9b53cr","project_id":"p-y78e3tw0znzv","agent_id":"a-bdbzvdvtagzs","persona":{"name":"","prompt":"","role":"","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}},"cwd":"/STORED-ROOT/project","created_at":1798710436.4131966,"prompt":"","tier":"normal","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"group":"","parent_id":"","depth":1,"branch":"","shift":null,"last_worker_id":"w-aem7xqqk4kxw","earlier":{"seconds":1.0917012691497803,"tokens":220,"dollars":0.0005620000000000001,"unpriced_tokens":0},"failures":[],"paused_for":"","waits_for":"","remedy":"","is_stalled":false,"resumed_at":0.0,"is_removed":false,"origin":"staff:","retry":{"first_pause":0.0,"pause_step":30.0,"skips_hopeless":true,"attempt_seconds":604800.0},"subfolder":"","commands":["git diff --quiet"],"accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"switches":[],"pressed_at":1798710436.4346352,"tried_for":1798710436.4346352,"is_host_named":true,"need":"approval"}');
INSERT INTO "jobs" VALUES('t-5dnxr84dz3fx','{"task_id":"t-5dnxr84dz3fx","project_id":"p-y78e3tw0znzv","agent_id":"","persona":{"name":"dev","prompt":"You build what the task asks for, and no more. Read the code around it first and follow its\nstyle. Add or change tests along with the code. Stay within the files that the task names, if it\nnames any. Never weaken a test to make it pass. Report what you changed, what you ran and what\nyou did not check.","role":"dev","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}},"cwd":"/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work","created_at":1798710481.8982978,"prompt":"Your worktree is /STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work. Work only there, and don''t push. When you complete the task, Crewline commits your work, merges in what others have landed meanwhile, and runs the checks. It lands only if they pass, and else comes back to you. If only the operator can decide something, use ask_human and end your turn. A command that needs permission may wait for hours, so keep to the checks where you can.\nYour worktree was set up with \"true\".\nYou may run these checks at your worktree''s top, exactly as written: \"git diff --quiet\".","tier":"normal","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"group":"r-w11m339s3bqp","parent_id":"","depth":1,"branch":"","shift":null,"last_worker_id":"w-h9wtkrpvqk9e","earlier":{"seconds":2.327479839324951,"tokens":330,"dollars":0.0008430000000000002,"unpriced_tokens":0},"failures":[],"paused_for":"","waits_for":"","remedy":"","is_stalled":false,"resumed_at":1798710481.9120324,"is_removed":false,"origin":"staff:","retry":{"first_pause":0.0,"pause_step":30.0,"skips_hopeless":true,"attempt_seconds":604800.0},"subfolder":"","commands":["true","git diff --quiet"],"accounts":{"claude":"default","codex":"default","opencode":"default","gemini":"default","copilot":"default","qwen":"default","pi":"default"},"switches":[],"pressed_at":0.0,"tried_for":1798710478.2532256,"is_host_named":false,"need":"approval"}');
CREATE TABLE journals (
        conversation TEXT PRIMARY KEY,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL
    );
INSERT INTO "journals" VALUES('link:9f892dc90674f0b6',1.79871042119340395926e+09,'{"first_request":"","requests":[],"interrupted":[],"outcome":"stopped","turns":[],"assumptions":[],"brief_id":"b-2sn43jxgf8xt","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
INSERT INTO "journals" VALUES('conversation:claude:5e0994bf-cddd-49ef-8594-4f8095ac1ded',1.79871043938984131807e+09,'{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[[1798710438.5242994,1798710439.389815]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
INSERT INTO "journals" VALUES('conversation:claude:9a076a8e-8830-418b-a70e-c0888800851f',1.79871048635399127012e+09,'{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[[1798710484.431776,1798710486.3539538]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
INSERT INTO "journals" VALUES('link:c1b58d45e06bc2ca',1.7987105241626019478e+09,'{"first_request":"","requests":[],"interrupted":[],"outcome":"parked","turns":[],"assumptions":[],"brief_id":"b-cze85rvrr9zf","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
INSERT INTO "journals" VALUES('link:271e568f02344caa',1.79871054493642020229e+09,'{"first_request":"","requests":[],"interrupted":[],"outcome":"stopped","turns":[],"assumptions":[],"brief_id":"b-axzbn9j51ssf","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
INSERT INTO "journals" VALUES('conversation:claude:f1cba841-d7ec-4c8e-94ac-b2c1725344e1',1.79871054919643330572e+09,'{"first_request":"turn-79d894c5","requests":["Ask me first"],"interrupted":[],"outcome":"open","turns":[[1798710548.0708694,1798710548.948179],[1798710549.1960278,null]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":"","other_ids":[],"is_inherited":false,"heir":""}');
CREATE TABLE landmarks (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "landmarks" VALUES('p-y78e3tw0znzv','{"id":"p-y78e3tw0znzv","path":"/STORED-ROOT/project","birth":"5031105:1798710396134024196","git_folder":"/STORED-ROOT/project/.git","git_birth":"5031106:1798710396140025518","origin":"4f28ea88bbc471e3","is_marked":true}');
CREATE TABLE lease_queue (
        seq INTEGER PRIMARY KEY,
        ticket TEXT NOT NULL UNIQUE,
        wanted TEXT NOT NULL
    );
INSERT INTO "lease_queue" VALUES(1,'call:c1b58d45e06bc2ca:6','[{"id": "l-cxg99he82r9y", "holder_id": "a-5z51ztr8r4df", "resource": {"shape": "folder", "text": "src", "project_id": "p-y78e3tw0znzv", "worktree": "/STORED-ROOT/project", "ignores_case": false, "label": "src/**"}, "scope": "worktree", "ttl": 300, "note": "", "expires_at": 0}]');
CREATE TABLE leases (
        id TEXT PRIMARY KEY,
        holder_id TEXT NOT NULL,
        resource TEXT NOT NULL,
        scope TEXT NOT NULL,
        ttl REAL NOT NULL,
        note TEXT NOT NULL,
        expires_at REAL NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "leases" VALUES('l-bvs2p6sd2g5r','a-32k6cfga9hrk','{"shape": "folder", "text": "src", "project_id": "p-y78e3tw0znzv", "worktree": "/STORED-ROOT/project", "ignores_case": false, "label": "src/**"}','worktree',3600.0,'',1.798714143853805542e+09);
CREATE TABLE messages (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        sender_id TEXT NOT NULL,
        address TEXT NOT NULL,
        kind TEXT NOT NULL,
        sent_at REAL NOT NULL,
        topic TEXT,
        reply_to TEXT,
        level TEXT,
        at_idle INTEGER NOT NULL,
        key TEXT,
        task_id TEXT,
        room_id TEXT,
        text TEXT NOT NULL,
        UNIQUE (sender_id, key)
    );
INSERT INTO "messages" VALUES(1,'m-9dax9gwyq3bf','human:p-y78e3tw0znzv','ann','message',1.79871040348043513294e+09,NULL,NULL,NULL,0,'call:f59ce696f29ffa9d:1',NULL,NULL,'Hello');
INSERT INTO "messages" VALUES(2,'m-jw39mkbb2grb','a-32k6cfga9hrk','human','message',1.79871040349534153934e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:3',NULL,NULL,'Hello');
INSERT INTO "messages" VALUES(3,'m-phjgcj59c5af','a-32k6cfga9hrk','bob','message',1.798710404576227665e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:4',NULL,NULL,'Again');
INSERT INTO "messages" VALUES(4,'m-by2ygn2cqwvk','a-5z51ztr8r4df','ann','message',1.79871040458444356917e+09,NULL,NULL,NULL,0,'call:c1b58d45e06bc2ca:3',NULL,NULL,'Again');
INSERT INTO "messages" VALUES(5,'m-8k8km2pc1yg4','crewline','human','notice',1.79871040458474707604e+09,NULL,NULL,'warn',0,NULL,NULL,NULL,'bob and ann were paused after 1 exchanges with no operator input, file edit or task change. `crewline guard resume` lets them go on.');
INSERT INTO "messages" VALUES(6,'m-y0fs4c1xehma','crewline','ann','notice',1.79871040527007293704e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'The operator lets you and bob talk again.');
INSERT INTO "messages" VALUES(7,'m-x7ty5jr3h9w1','crewline','bob','notice',1.79871040527021431925e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'The operator lets you and ann talk again.');
INSERT INTO "messages" VALUES(8,'m-fzxhq2hgmf9t','crewline','ann','notice',1.79871040591681790351e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'human put you in #design. Post with send(to="#design").');
INSERT INTO "messages" VALUES(9,'m-27b064tyhzxd','crewline','bob','notice',1.79871040635326313967e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'human put you in #design. Post with send(to="#design").');
INSERT INTO "messages" VALUES(10,'m-d8ty1ekxpzff','crewline','ann','notice',1798710411.34937,NULL,NULL,NULL,0,NULL,'t-nkjq90dfnj5z',NULL,'Work is on offer. To take it: task(action="claim", id="t-nkjq90dfnj5z").
t-nkjq90dfnj5z "Add up": queued, for ann; from human
Done when: "It adds"
Notes to read with notes(topic): "port"
the operator created, 0s ago.
the operator edited, 0s ago:
> assignee');
INSERT INTO "messages" VALUES(11,'m-xbe7we0danqw','a-32k6cfga9hrk','human','update',1.798710411821685791e+09,'Add up',NULL,NULL,0,NULL,'t-nkjq90dfnj5z',NULL,'Claimed.');
INSERT INTO "messages" VALUES(12,'m-4xjbbe0pjgar','crewline','human','notice',1.79871041189615035052e+09,NULL,NULL,'warn',0,NULL,'t-nkjq90dfnj5z',NULL,'t-nkjq90dfnj5z "Add up" waits for your review. See `crewline needs`.');
INSERT INTO "messages" VALUES(13,'m-mpsefvkeka6t','crewline','ann','notice',1.79871041229942297936e+09,NULL,NULL,NULL,0,NULL,'t-nkjq90dfnj5z',NULL,'Work is on offer. To take it: task(action="claim", id="t-nkjq90dfnj5z").
t-nkjq90dfnj5z "Add up": queued, for ann; from human
Done when: "It adds"
Notes to read with notes(topic): "port"
the operator created, 1s ago.
the operator edited, 1s ago:
> assignee
the operator reported, 1s ago:
> Soon
ann (a peer) claimed, 0s ago.
ann (a peer) submitted, 0s ago:
> Done.
the operator sent back, 0s ago:
> Because');
INSERT INTO "messages" VALUES(14,'m-0rr17vdjysqs','a-32k6cfga9hrk','human','update',1.79871041235333204268e+09,'Add up',NULL,NULL,0,NULL,'t-nkjq90dfnj5z',NULL,'Claimed.');
INSERT INTO "messages" VALUES(15,'m-ek4tkzwjd1fq','crewline','human','notice',1.7987104124316966534e+09,NULL,NULL,'warn',0,NULL,'t-nkjq90dfnj5z',NULL,'t-nkjq90dfnj5z "Add up" waits for your review. See `crewline needs`.');
INSERT INTO "messages" VALUES(16,'m-p5qa0d6fafax','crewline','ann','notice',1.79871041403285455702e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "port"
the operator created, 1s ago.
the operator claimed, 0s ago.
the operator released, 0s ago:
> Because');
INSERT INTO "messages" VALUES(17,'m-r2x0ed0kgczk','crewline','bob','notice',1.79871041403313803672e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "port"
the operator created, 1s ago.
the operator claimed, 0s ago.
the operator released, 0s ago:
> Because');
INSERT INTO "messages" VALUES(18,'m-h4vn56ge0pgr','a-32k6cfga9hrk','human','question',1.79871041984066319468e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:10',NULL,NULL,'Which database?
  1) SQLite
  2) PostgreSQL');
INSERT INTO "messages" VALUES(19,'m-5xemvfzr0aak','human:p-y78e3tw0znzv','ann','message',1.79871042107005333905e+09,NULL,'m-h4vn56ge0pgr',NULL,0,'call:d3b0c5c461649d38:1',NULL,NULL,'SQLite');
INSERT INTO "messages" VALUES(20,'m-49mwc55zhknp','crewline','cat','notice',1.79871042118019247059e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "port"
the operator created, 8s ago.
the operator claimed, 8s ago.
the operator released, 7s ago:
> Because');
INSERT INTO "messages" VALUES(21,'m-jxzd3hxt1bvd','crewline','cat','notice',1.79871042119226264956e+09,NULL,NULL,NULL,0,NULL,'t-tzkb4n8tg65y',NULL,'Work is on offer. To take it: task(action="claim", id="t-tzkb4n8tg65y").
t-tzkb4n8tg65y "Add discounts": queued, for cat; from cat
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that cat began. Its brief says what that is.');
INSERT INTO "messages" VALUES(22,'m-sje5y1dm5xqz','crewline','ann','notice',1.79871042119307088854e+09,NULL,NULL,NULL,0,NULL,'t-tzkb4n8tg65y',NULL,'Work is on offer. To take it: task(action="claim", id="t-tzkb4n8tg65y").
t-tzkb4n8tg65y "Add discounts": queued; from cat
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that cat began. Its brief says what that is.
cat (a peer) parked, 0s ago:
> It handed the work over. Brief: b-2sn43jxgf8xt.');
INSERT INTO "messages" VALUES(23,'m-eqb4bhmh5vm8','crewline','bob','notice',1.79871042119329261777e+09,NULL,NULL,NULL,0,NULL,'t-tzkb4n8tg65y',NULL,'Work is on offer. To take it: task(action="claim", id="t-tzkb4n8tg65y").
t-tzkb4n8tg65y "Add discounts": queued; from cat
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that cat began. Its brief says what that is.
cat (a peer) parked, 0s ago:
> It handed the work over. Brief: b-2sn43jxgf8xt.');
INSERT INTO "messages" VALUES(24,'m-c8bbdm28j6h7','crewline','cat','notice',1.79871042260827469824e+09,NULL,NULL,NULL,0,NULL,'t-tzkb4n8tg65y',NULL,'t-tzkb4n8tg65y "Add discounts" is now canceled.
the operator canceled it.');
INSERT INTO "messages" VALUES(25,'m-tfwb466147th','crewline','human','notice',1.79871043097253918642e+09,NULL,NULL,'warn',0,NULL,NULL,NULL,'r-34ddb70ca21t: The check "true" passes, but is unverified: it also passes when the worktree''s source files are spoilt, so it does not test this branch''s code. It may use the main checkout, or a copy that the setup built. Use what the setup installs in the worktree, install it editable, or build within the check. To change it: crewline runs resume r-34ddb70ca21t --check COMMAND');
INSERT INTO "messages" VALUES(26,'m-qxqqjsj9vx69','crewline','human','notice',1.79871043122519779205e+09,NULL,NULL,'warn',0,NULL,'t-5kpm1sr13fe8',NULL,'t-5kpm1sr13fe8 "me: Add coupons" waits for your review. See `crewline needs`.');
INSERT INTO "messages" VALUES(27,'m-zt25w52tv31c','crewline','human','notice',1.79871043355507802966e+09,NULL,NULL,'info',0,NULL,NULL,NULL,'r-34ddb70ca21t is done, on the branch crewline/add-coupons-34ddb7. See `crewline runs apply r-34ddb70ca21t`.');
INSERT INTO "messages" VALUES(28,'m-kvv4y35ahreb','a-bdbzvdvtagzs','human','update',1.79871043800247621541e+09,'Say done',NULL,NULL,0,NULL,'t-zhbtqx9b53cr',NULL,'Claimed.');
INSERT INTO "messages" VALUES(29,'m-crq60kzfv2b8','a-bdbzvdvtagzs','human','result',1798710439.22038,'Say done',NULL,NULL,0,NULL,'t-zhbtqx9b53cr',NULL,'Done.');
INSERT INTO "messages" VALUES(30,'m-5s16yjkncs5x','crewline','lively-finch','notice',1.79871043939350342757e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "port"
the operator created, 26s ago.
the operator claimed, 26s ago.
the operator released, 25s ago:
> Because');
INSERT INTO "messages" VALUES(31,'m-f8405aw1fk91','crewline','human','notice',1.7987104562484083175e+09,NULL,NULL,NULL,0,NULL,NULL,NULL,'laptop has joined team shop. `crewline team members` shows it.');
INSERT INTO "messages" VALUES(32,'m-c4f0565sywss','a-rx6h6vfse4za','human','update',1.79871048368019247057e+09,'Add a sale',NULL,NULL,0,NULL,'t-5dnxr84dz3fx',NULL,'Claimed.');
INSERT INTO "messages" VALUES(33,'m-w3qfd13wap5t','a-rx6h6vfse4za','human','result',1.79871048584873414032e+09,'Add a sale',NULL,NULL,0,NULL,'t-5dnxr84dz3fx',NULL,'Done.');
INSERT INTO "messages" VALUES(34,'m-4q27fqvx81fj','crewline','eager-rabbit','notice',1.79871048635484528542e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "port"
the operator created, 1m13s ago.
the operator claimed, 1m13s ago.
the operator released, 1m12s ago:
> Because');
INSERT INTO "messages" VALUES(35,'m-znwxs8yhz6m2','crewline','human','update',1.79871048912241482736e+09,'Add a sale',NULL,NULL,0,NULL,'t-5dnxr84dz3fx',NULL,'It passed the checks, and has landed on crewline/work-2026-12-31-w11m33, as 08e793df63ae.');
INSERT INTO "messages" VALUES(36,'m-4jfp2fpz1nhs','crewline','human','notice',1.79871049056135416024e+09,NULL,NULL,'info',0,NULL,NULL,NULL,'r-w11m339s3bqp is done: 1 task landed on crewline/work-2026-12-31-w11m33. See `crewline report`.');
INSERT INTO "messages" VALUES(37,'m-68agz2xyr6fv','a-5z51ztr8r4df','human','update',1.79871052321729254725e+09,'Round',NULL,NULL,0,NULL,'t-dfenj5e8s8hm',NULL,'Claimed.');
INSERT INTO "messages" VALUES(38,'m-bj5mhwve3phf','crewline','ann','notice',1.79871052416168403622e+09,NULL,NULL,NULL,0,NULL,'t-dfenj5e8s8hm',NULL,'Work is on offer. To take it: task(action="claim", id="t-dfenj5e8s8hm").
t-dfenj5e8s8hm "Round": queued; from human
Notes to read with notes(topic): "port"
the operator created, 1s ago.
bob (a peer) claimed, 1s ago.
bob (a peer) parked, 0s ago:
> The operator moved the work. Brief: b-cze85rvrr9zf.');
INSERT INTO "messages" VALUES(39,'m-jp49f6y2dxtp','crewline','cat','notice',1.79871052416233277327e+09,NULL,NULL,NULL,0,NULL,'t-dfenj5e8s8hm',NULL,'Work is on offer. To take it: task(action="claim", id="t-dfenj5e8s8hm").
t-dfenj5e8s8hm "Round": queued; from human
Notes to read with notes(topic): "port"
the operator created, 1s ago.
bob (a peer) claimed, 1s ago.
bob (a peer) parked, 0s ago:
> The operator moved the work. Brief: b-cze85rvrr9zf.');
INSERT INTO "messages" VALUES(40,'m-9rezxxjc5te9','a-32k6cfga9hrk','human','question',1.79871054488966441151e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:12',NULL,NULL,'Which port?');
INSERT INTO "messages" VALUES(41,'m-gke6e57s6he8','crewline','bob','notice',1.79871054490226054195e+09,NULL,NULL,NULL,0,NULL,'t-940zjbrzqkxg',NULL,'Work is on offer. To take it: task(action="claim", id="t-940zjbrzqkxg").
t-940zjbrzqkxg "Review it": queued, for bob; from ann
Notes to read with notes(topic): "port"
ann (a peer) created, 0s ago.');
INSERT INTO "messages" VALUES(42,'m-38gecdhgp1xc','crewline','ann','notice',1.79871054492274975774e+09,NULL,NULL,NULL,0,NULL,'t-3wg9hsvn4735',NULL,'Work is on offer. To take it: task(action="claim", id="t-3wg9hsvn4735").
t-3wg9hsvn4735 "Round totals": queued, for ann; from ann
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that ann began. Its brief says what that is.');
INSERT INTO "messages" VALUES(43,'m-measp7phjjw2','crewline','bob','notice',1.79871054492833352088e+09,NULL,NULL,NULL,0,NULL,'t-3wg9hsvn4735',NULL,'Work is on offer. To take it: task(action="claim", id="t-3wg9hsvn4735").
t-3wg9hsvn4735 "Round totals": queued; from ann
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that ann began. Its brief says what that is.
ann (a peer) parked, 0s ago:
> It handed the work over. Brief: b-axzbn9j51ssf.');
INSERT INTO "messages" VALUES(44,'m-fa96yw7t4wzt','crewline','cat','notice',1.79871054493602800373e+09,NULL,NULL,NULL,0,NULL,'t-3wg9hsvn4735',NULL,'Work is on offer. To take it: task(action="claim", id="t-3wg9hsvn4735").
t-3wg9hsvn4735 "Round totals": queued; from ann
Notes to read with notes(topic): "port"
Crewline created, 0s ago:
> Finish the work that ann began. Its brief says what that is.
ann (a peer) parked, 0s ago:
> It handed the work over. Brief: b-axzbn9j51ssf.');
INSERT INTO "messages" VALUES(45,'m-5pxacccndw40','a-32k6cfga9hrk','heron@lab','message',1.79871054550855255125e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:17',NULL,NULL,'Hello');
INSERT INTO "messages" VALUES(46,'m-78g8hra4mgce','a-32k6cfga9hrk','otter@laptop','message',1.79871054560411119463e+09,NULL,NULL,NULL,0,'call:271e568f02344caa:20',NULL,NULL,'Are you there?');
INSERT INTO "messages" VALUES(47,'m-hhcvt8va02rj','crewline','dan','notice',1.79871054722458386418e+09,NULL,NULL,NULL,0,NULL,'t-sxy3q6p7ef8b',NULL,'Work is on offer. To take it: task(action="claim", id="t-sxy3q6p7ef8b").
t-sxy3q6p7ef8b "To release": queued; from human
Notes to read with notes(topic): "relay", "port"
the operator created, 2m14s ago.
the operator claimed, 2m14s ago.
the operator released, 2m13s ago:
> Because');
INSERT INTO "messages" VALUES(48,'m-khxs22rt3nry','crewline','dan','notice',1.79871054767153930667e+09,NULL,NULL,NULL,0,NULL,'t-dfenj5e8s8hm',NULL,'Work is on offer. To take it: task(action="claim", id="t-dfenj5e8s8hm").
t-dfenj5e8s8hm "Round": queued; from human
Notes to read with notes(topic): "relay", "port"
the operator created, 24s ago.
bob (a peer) claimed, 24s ago.
bob (a peer) parked, 24s ago:
> The operator moved the work. Brief: b-cze85rvrr9zf.');
INSERT INTO "messages" VALUES(49,'m-20eetgrxa3g4','crewline','dan','notice',1.79871054894885015491e+09,NULL,NULL,NULL,0,NULL,'t-3wg9hsvn4735',NULL,'Work is on offer. To take it: task(action="claim", id="t-3wg9hsvn4735").
t-3wg9hsvn4735 "Round totals": queued; from ann
Notes to read with notes(topic): "relay", "port"
Crewline created, 4s ago:
> Finish the work that ann began. Its brief says what that is.
ann (a peer) parked, 4s ago:
> It handed the work over. Brief: b-axzbn9j51ssf.');
INSERT INTO "messages" VALUES(50,'m-2fnke33h0nvq','a-6b8hmgw4rwhn','human','question',1.79871054965417599682e+09,NULL,NULL,NULL,0,'dialog-xkh6k1gdydxf',NULL,NULL,'This session asks for permission to use Bash. Any answer but Allow denies it.
command: bash -c ''echo x >> allowed''
  1) Allow
  2) Deny');
CREATE TABLE meters (key TEXT PRIMARY KEY, changed_at REAL NOT NULL, fields TEXT NOT NULL);
INSERT INTO "meters" VALUES('a-bdbzvdvtagzs',1.79871043941035270692e+09,'{"tokens":220,"dollars":0.0005620000000000001,"unpriced_tokens":202,"recent":[101,101,18]}');
INSERT INTO "meters" VALUES('source:w-aem7xqqk4kxw',1.79871043941035270692e+09,'{"tokens":220,"dollars":0.0005620000000000001}');
INSERT INTO "meters" VALUES('a-rx6h6vfse4za',1.79871048642799210553e+09,'{"tokens":330,"dollars":0.0008430000000000002,"unpriced_tokens":303,"recent":[101,101,101,27]}');
INSERT INTO "meters" VALUES('source:w-h9wtkrpvqk9e',1.79871048642799210553e+09,'{"tokens":330,"dollars":0.0008430000000000002}');
INSERT INTO "meters" VALUES('a-6b8hmgw4rwhn',1.79871054995085859293e+09,'{"tokens":220,"dollars":0.0011240000000000002,"unpriced_tokens":0,"recent":[220]}');
INSERT INTO "meters" VALUES('source:/STORED-ROOT/home/.claude/projects/-tmp-p-TduJ-t-test-record0-desk-project/f1cba841-d7ec-4c8e-94ac-b2c1725344e1.jsonl',1.79871054995085859293e+09,'{"tokens":220,"dollars":0.0011240000000000002}');
CREATE TABLE notes (
        project_id TEXT NOT NULL,
        key TEXT NOT NULL,
        topic TEXT NOT NULL,
        files TEXT NOT NULL,
        author TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (project_id, key)
    );
INSERT INTO "notes" VALUES('p-y78e3tw0znzv','port','port','[]','human',1.79871040837704896926e+09,'8080');
INSERT INTO "notes" VALUES('r-34ddb70ca21t','story','story','[]','human',1.79871042865654373167e+09,'Add coupons');
INSERT INTO "notes" VALUES('p-y78e3tw0znzv','relay','relay','[]','ann',1.79871054559817266467e+09,'It is off.');
CREATE TABLE notifications (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "notifications" VALUES('p-y78e3tw0znzv parked t-dfenj5e8s8hm ','{"id":"p-y78e3tw0znzv parked t-dfenj5e8s8hm ","project_id":"p-y78e3tw0znzv","headline":"Work is parked (bob)","text":"Round\nIt waits for an agent to claim it, or for the watcher.","route":"needs/t-dfenj5e8s8hm","at":1798710529.6992877,"need":"parked","subjects":["t-dfenj5e8s8hm","t-dfenj5e8s8hm"],"may_echo":false,"number":1,"gone_at":null}');
INSERT INTO "notifications" VALUES('p-y78e3tw0znzv question m-9rezxxjc5te9 ','{"id":"p-y78e3tw0znzv question m-9rezxxjc5te9 ","project_id":"p-y78e3tw0znzv","headline":"Question from ann","text":"Which port?","route":"needs/m-9rezxxjc5te9","at":1798710547.8908007,"need":"question","subjects":["m-9rezxxjc5te9"],"may_echo":false,"number":2,"gone_at":null}');
INSERT INTO "notifications" VALUES('p-y78e3tw0znzv parked t-3wg9hsvn4735 ','{"id":"p-y78e3tw0znzv parked t-3wg9hsvn4735 ","project_id":"p-y78e3tw0znzv","headline":"Work is parked (ann)","text":"Round totals\nIt waits for an agent to claim it, or for the watcher.","route":"needs/t-3wg9hsvn4735","at":1798710547.8908007,"need":"parked","subjects":["t-3wg9hsvn4735","t-3wg9hsvn4735"],"may_echo":false,"number":3,"gone_at":null}');
CREATE TABLE offers (
        task_id TEXT NOT NULL,
        agent_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        PRIMARY KEY (task_id, agent_id)
    ) WITHOUT ROWID;
INSERT INTO "offers" VALUES('t-3wg9hsvn4735','a-32k6cfga9hrk',0);
INSERT INTO "offers" VALUES('t-3wg9hsvn4735','a-5z51ztr8r4df',43);
INSERT INTO "offers" VALUES('t-3wg9hsvn4735','a-6b8hmgw4rwhn',49);
INSERT INTO "offers" VALUES('t-3wg9hsvn4735','a-xk1sykb9agta',44);
INSERT INTO "offers" VALUES('t-940zjbrzqkxg','a-5z51ztr8r4df',41);
INSERT INTO "offers" VALUES('t-dfenj5e8s8hm','a-32k6cfga9hrk',38);
INSERT INTO "offers" VALUES('t-dfenj5e8s8hm','a-5z51ztr8r4df',0);
INSERT INTO "offers" VALUES('t-dfenj5e8s8hm','a-6b8hmgw4rwhn',48);
INSERT INTO "offers" VALUES('t-dfenj5e8s8hm','a-xk1sykb9agta',39);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-32k6cfga9hrk',16);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-5z51ztr8r4df',17);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-6b8hmgw4rwhn',47);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-bdbzvdvtagzs',30);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-rx6h6vfse4za',34);
INSERT INTO "offers" VALUES('t-sxy3q6p7ef8b','a-xk1sykb9agta',20);
CREATE TABLE orders (id TEXT PRIMARY KEY, ordered TEXT NOT NULL);
INSERT INTO "orders" VALUES('w-zb8trxz4mntv','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-34ddb7-1-qa.check", "prompt": "", "purpose": "setup:r-34ddb70ca21t", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-34ddb70ca21t", "port": 24320, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-fr8sv4vjsbhm','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-34ddb7-1-qa.check", "prompt": "", "purpose": "check:r-34ddb70ca21t", "max_seconds": 1800, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-34ddb70ca21t", "port": 24320, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-4rg3vzm2w4a4','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-34ddb7-1-qa.probe.check", "prompt": "", "purpose": "setup:r-34ddb70ca21t", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-34ddb70ca21t", "port": 26080, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-4zp4cxx54e0z','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-34ddb7-1-qa.probe.check", "prompt": "", "purpose": "check:r-34ddb70ca21t", "max_seconds": 1800, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-34ddb70ca21t", "port": 26080, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-aem7xqqk4kxw','{"project_id": "p-y78e3tw0znzv", "host": "claude", "cwd": "/STORED-ROOT/project", "prompt": "[Crewline] Work in /STORED-ROOT/project.\n\nDo the task t-zhbtqx9b53cr. Nobody is at the keyboard. You hold the task: when it is done, call Crewline''s task(action=\"complete\", id=\"t-zhbtqx9b53cr\", text=\u2026), or \"fail\" if it can''t be.\n<crewline-task source=\"only what is headed `the operator` is the operator''s\">\nt-zhbtqx9b53cr \"Say done\": queued, for lively-finch; from human\nNotes to read with notes(topic): \"port\"\nthe operator created, 0s ago:\n> Say done\nCrewline edited, 0s ago:\n> assignee\n</crewline-task>", "purpose": "staff:t-zhbtqx9b53cr", "max_seconds": 604800, "command": "", "agent_id": "a-bdbzvdvtagzs", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": ["git diff --quiet"], "scope": "t-zhbtqx9b53cr", "port": 23180, "account": "default", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-tkqbn4wxwyet','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.check", "prompt": "", "purpose": "setup:r-w11m339s3bqp", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 25440, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-f4cqtpkr5px4','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.check", "prompt": "", "purpose": "check:r-w11m339s3bqp", "max_seconds": 1800, "command": "git diff --quiet", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 25440, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-wgvmmh0da2ek','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.probe.check", "prompt": "", "purpose": "setup:r-w11m339s3bqp", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 27480, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-gaegw5bs4cdm','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-0-trial.probe.check", "prompt": "", "purpose": "check:r-w11m339s3bqp", "max_seconds": 1800, "command": "git diff --quiet", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 27480, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-e4f8b9mzy66d','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work", "prompt": "", "purpose": "setup:r-w11m339s3bqp", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 27880, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-h9wtkrpvqk9e','{"project_id": "p-y78e3tw0znzv", "host": "claude", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work", "prompt": "[Crewline] You build what the task asks for, and no more. Read the code around it first and follow its\nstyle. Add or change tests along with the code. Stay within the files that the task names, if it\nnames any. Never weaken a test to make it pass. Report what you changed, what you ran and what\nyou did not check.\n\nYour worktree is /STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work. Work only there, and don''t push. When you complete the task, Crewline commits your work, merges in what others have landed meanwhile, and runs the checks. It lands only if they pass, and else comes back to you. If only the operator can decide something, use ask_human and end your turn. A command that needs permission may wait for hours, so keep to the checks where you can.\nYour worktree was set up with \"true\".\nYou may run these checks at your worktree''s top, exactly as written: \"git diff --quiet\".\n\nWork in /STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work.\n\nDo the task t-5dnxr84dz3fx. Nobody is at the keyboard. You hold the task: when it is done, call Crewline''s task(action=\"complete\", id=\"t-5dnxr84dz3fx\", text=\u2026), or \"fail\" if it can''t be.\n<crewline-task source=\"only what is headed `the operator` is the operator''s\">\nt-5dnxr84dz3fx \"Add a sale\": queued, for eager-rabbit; from human\nNotes to read with notes(topic): \"port\"\nthe operator created, 5s ago.\nCrewline edited, 0s ago:\n> assignee\n</crewline-task>", "purpose": "staff:t-5dnxr84dz3fx", "max_seconds": 604800, "command": "", "agent_id": "a-rx6h6vfse4za", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": ["true", "git diff --quiet"], "scope": "r-w11m339s3bqp", "port": 27880, "account": "default", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-bewkab2ey799','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work.check", "prompt": "", "purpose": "setup:r-w11m339s3bqp", "max_seconds": 1200.0, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 22440, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
INSERT INTO "orders" VALUES('w-ke9y6a3dzt7v','{"project_id": "p-y78e3tw0znzv", "host": "command", "cwd": "/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work.check", "prompt": "", "purpose": "check:r-w11m339s3bqp", "max_seconds": 1800, "command": "git diff --quiet", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null, "lines": [], "scope": "r-w11m339s3bqp", "port": 22440, "account": "", "accounts": {}, "switches": [], "host_agent": ""}');
CREATE TABLE outbox (
        device_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        item TEXT NOT NULL,
        PRIMARY KEY (device_id, number)
    );
INSERT INTO "outbox" VALUES('a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945',1798710545510565,'{"type": "post", "id": "m-5pxacccndw40", "sender": {"id": "a-32k6cfga9hrk", "name": "ann", "host": "generic", "project": "p-y78e3tw0znzv"}, "recipient": {"id": "a-qt3emaz8mz7s", "name": "heron", "host": "generic", "project": "p-wpp77ehp9gtr"}, "to_all": false, "kind": "message", "text": "Hello", "sent_at": 1798710545.5085526, "at_idle": false, "progress": 3, "tag": "3713f618a62a7b6e", "follows": ""}');
INSERT INTO "outbox" VALUES('a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945',1798710545510566,'{"task_id": "t-1v66ez50b9sa", "round": 1798710545528558, "number": 1798710545528981, "type": "assignment", "requester": {"id": "a-32k6cfga9hrk", "name": "ann", "host": "generic", "project": "p-y78e3tw0znzv"}, "assignee": {"id": "a-qt3emaz8mz7s", "name": "heron", "host": "generic", "project": "p-wpp77ehp9gtr"}, "terms": {"title": "Test it", "text": "", "criteria": [], "files": []}, "earlier": [], "tag": "95ef44a8b6869cb7", "follows": "3713f618a62a7b6e"}');
INSERT INTO "outbox" VALUES('85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15',1798710545604725,'{"type": "post", "id": "m-78g8hra4mgce", "sender": {"id": "a-32k6cfga9hrk", "name": "ann", "host": "generic", "team": "bb02d8682c785c4bcf8d0aa217181192"}, "recipient": {"id": "a-x07vx5ke35qt", "name": "otter", "host": "generic", "team": "bb02d8682c785c4bcf8d0aa217181192"}, "to_all": false, "kind": "message", "text": "Are you there?", "sent_at": 1798710545.6041112, "at_idle": false, "progress": 4, "tag": "5d3e2b7b6aff1dec", "follows": ""}');
CREATE TABLE pairs (
        first_id TEXT NOT NULL,
        second_id TEXT NOT NULL,
        turns INTEGER NOT NULL,
        last_sender TEXT NOT NULL,
        by_minute TEXT NOT NULL,
        paused_for TEXT NOT NULL,
        PRIMARY KEY (first_id, second_id)
    ) WITHOUT ROWID;
INSERT INTO "pairs" VALUES('a-32k6cfga9hrk','a-5z51ztr8r4df',0,'','[[29978509, 1]]','');
INSERT INTO "pairs" VALUES('a-32k6cfga9hrk','a-qt3emaz8mz7s',0,'','[[29978509, 2]]','');
INSERT INTO "pairs" VALUES('a-32k6cfga9hrk','a-x07vx5ke35qt',1,'a-32k6cfga9hrk','[[29978509, 1]]','');
CREATE TABLE postings (
        team_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        key TEXT,
        is_over INTEGER NOT NULL,
        at REAL NOT NULL,
        fields TEXT NOT NULL,
        PRIMARY KEY (team_id, number),
        UNIQUE (team_id, key)
    );
INSERT INTO "postings" VALUES('bb02d8682c785c4bcf8d0aa217181192',1798710445953630,NULL,0,1.79871054559931564326e+09,'{"team_id":"bb02d8682c785c4bcf8d0aa217181192","number":1798710445953630,"id":"e-sa93hm74y04g","kind":"note","body":{"v":1,"id":"o-e40sz2e40qrx","by":"a-32k6cfga9hrk","names":{"a-32k6cfga9hrk:b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8":"ann"},"command":{"op":"write","topic":"relay","text":"It is off.","files":[],"author":"ann","only_if_new":false,"first_at":0.0}},"at":1798710545.5993156,"key":null,"is_over":false,"refusal":null}');
CREATE TABLE projects (id TEXT PRIMARY KEY, anchor TEXT NOT NULL UNIQUE) WITHOUT ROWID;
INSERT INTO "projects" VALUES('p-y78e3tw0znzv','/STORED-ROOT/project');
CREATE TABLE prompts (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "prompts" VALUES(1,'conversation:claude:f1cba841-d7ec-4c8e-94ac-b2c1725344e1',1.79871054807086944585e+09,'turn-79d894c5');
INSERT INTO "prompts" VALUES(2,'conversation:claude:f1cba841-d7ec-4c8e-94ac-b2c1725344e1',1.79871054882622599603e+09,'Ask me first');
CREATE TABLE results (key TEXT PRIMARY KEY, value TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "results" VALUES('call:89e94d59133b39ae:1','{"agent":{"id":"a-32k6cfga9hrk","name":"ann","address":"ann","host":"generic","state":"idle","device":"desk","project":"/STORED-ROOT/project","cwd":"/STORED-ROOT/project","branch":"main","role":"dev","goal":"","summary":"","summary_at":0,"working_on":[],"leases":[],"tasks":[],"unread":0,"seen_at":1798710402.4904377,"glyph":"◉","colour":"#d1495b","context_tokens":null,"context_window":null,"resets_at":null,"unreachable":"","repository":"project","remote":false,"ended_worker":false},"policy":{"reach":"all","rooms":"create","spawn":"off","talk":"open","tasks":"on"},"settings":{"claude.channel":false,"codex.wake":"output","commits.sign":false,"device.name":"desk","guard.enabled":true,"guard.exchanges":12,"guard.messages_per_hour":120,"guard.room_posts":24,"handoff.auto":true,"handoff.brief_tokens":12000,"handoff.ignore_files":[],"handoff.max_unattended":2,"handoff.quota_percent":90,"handoff.share":false,"handoff.share_conversation":false,"handoff.threshold":"80%","http.port":0,"lease.auto":true,"lease.ttl_seconds":300,"mail.keep_days":30,"notify.command":false,"notify.text":true,"notify.urls":false,"permissions.remote":false,"pipeline.check":false,"policy.reach":"all","policy.rooms":"create","policy.spawn":"off","policy.talk":"open","policy.tasks":"on","room.digest_seconds":20,"spawn.max_children":3,"spawn.max_depth":2,"spawn.per_hour":8,"task.lapse_seconds":60,"task.remind_seconds":60,"project_tool.timeout_seconds":120,"wake.retry_seconds":30,"watch.auto_resume":false,"watch.command":false,"watch.fallback":[],"watch.max_attempts":3,"watch.model_may_start":false,"watch.on_question":"park","watch.settle_minutes":5,"watch.trust_peers":false,"workers.env":[],"workers.host":"auto","workers.keep_awake":true,"workers.max_dollars":0,"workers.max_minutes":110,"workers.max_tokens":0,"workers.permissions":"edit","workers.stuck_tokens":250000,"workers.withheld":[],"worktree.folder":"~/crewline-worktrees"},"problems":[],"notices":[],"team":null,"worktree":"/STORED-ROOT/project","started_by":"the operator","if_parked":"the watcher is off, so it waits for an agent to claim it","parked":{}}',1.79871040249098300932e+09);
INSERT INTO "results" VALUES('call:056645cbca87af87:1','[{"name":"ann","reach":"all","rooms":"create","spawn":"off","talk":"open","tasks":"on"}]',1.79871040321291041381e+09);
INSERT INTO "results" VALUES('call:23a3e9e3fcfb194c:1','{"key":"guard.exchanges","value":1,"source":"global","meaning":"Exchanges without progress before a pause"}',1.79871040454638099663e+09);
INSERT INTO "results" VALUES('call:981ab1a8a9ac59e4:1','[{"agents":["ann","bob"],"after":"1 exchanges with no operator input, file edit or task change"}]',1.79871040527037739757e+09);
INSERT INTO "results" VALUES('call:0769cb755aef2b02:1','{"key":"guard.exchanges","value":12,"source":"default","meaning":"Exchanges without progress before a pause"}',1.79871040562379336355e+09);
INSERT INTO "results" VALUES('call:d041f86b468f8cd0:1','[{"name":"design","topic":"","members":{"ann":"digest"},"paused":false,"unread":0}]',1.7987104059174675941e+09);
INSERT INTO "results" VALUES('call:4f0aabc333be1834:1','[{"name":"design","topic":"","members":{"bob":"digest","ann":"digest"},"paused":false,"unread":0}]',1.7987104063537912369e+09);
INSERT INTO "results" VALUES('call:06f9ce30846861ef:1','[{"name":"design","topic":"","members":{"bob":"mute","ann":"digest"},"paused":false,"unread":0}]',1.79871040692687916753e+09);
INSERT INTO "results" VALUES('call:0fb057fd48a404ea:1','[{"name":"design","topic":"","members":{"ann":"digest"},"paused":false,"unread":0}]',1.79871040746805357932e+09);
INSERT INTO "results" VALUES('call:2ada52efb279c127:1','[{"topic":"port","text":"8080","files":[],"author":"human","at":1798710408.377049}]',1.79871040837717533107e+09);
INSERT INTO "results" VALUES('call:e9e6be7d1ceff988:1','{"action":"release","leases":[{"resource":"docs/**","holder":"human","scope":"worktree","worktree":"/STORED-ROOT/project","note":"","expires_at":1798710709.5057495,"automatic":false}],"warnings":[]}',1.79871041036510944362e+09);
INSERT INTO "results" VALUES('call:8b40f03ed156623c:1','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710410.8910732,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041089597320556e+09);
INSERT INTO "results" VALUES('call:086ca830336600d0:1','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"queued","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710411.3485117,"history":[],"notes":[],"briefs":[],"outlook":"ann can''t be woken, and sees the offer with their next mail.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041134973573679e+09);
INSERT INTO "results" VALUES('call:89464dd17f80fa99:1','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"queued","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710411.7948112,"history":[],"notes":[],"briefs":[],"outlook":"ann can''t be woken, and sees the offer with their next mail.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041179935073849e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:6','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"active","requester":"human","assignee":"ann","holder":"ann","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710411.8211927,"history":[{"at":1798710410.8954792,"kind":"task","actor":"human","what":"created","subject":"t-nkjq90dfnj5z","text":""},{"at":1798710411.3486717,"kind":"task","actor":"human","what":"edited","subject":"t-nkjq90dfnj5z","text":"assignee"},{"at":1798710411.794956,"kind":"task","actor":"human","what":"reported","subject":"t-nkjq90dfnj5z","text":"Soon"},{"at":1798710411.8215635,"kind":"task","actor":"ann","what":"claimed","subject":"t-nkjq90dfnj5z","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041182219219205e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:7','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"review","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710411.895789,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041189664530746e+09);
INSERT INTO "results" VALUES('call:46c3cb1085542a17:1','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"queued","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710412.2986867,"history":[],"notes":[],"briefs":[],"outlook":"ann can''t be woken, and sees the offer with their next mail.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041229965567586e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:8','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"active","requester":"human","assignee":"ann","holder":"ann","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710412.3528929,"history":[{"at":1798710410.8954792,"kind":"task","actor":"human","what":"created","subject":"t-nkjq90dfnj5z","text":""},{"at":1798710411.3486717,"kind":"task","actor":"human","what":"edited","subject":"t-nkjq90dfnj5z","text":"assignee"},{"at":1798710411.794956,"kind":"task","actor":"human","what":"reported","subject":"t-nkjq90dfnj5z","text":"Soon"},{"at":1798710411.8215635,"kind":"task","actor":"ann","what":"claimed","subject":"t-nkjq90dfnj5z","text":""},{"at":1798710411.8959928,"kind":"task","actor":"ann","what":"submitted","subject":"t-nkjq90dfnj5z","text":"Done."},{"at":1798710412.2989073,"kind":"task","actor":"human","what":"sent back","subject":"t-nkjq90dfnj5z","text":"Because"},{"at":1798710412.3532188,"kind":"task","actor":"ann","what":"claimed","subject":"t-nkjq90dfnj5z","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041235391831395e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:9','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"review","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710412.4312997,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041243217730525e+09);
INSERT INTO "results" VALUES('call:70c54b1dcd874466:1','[{"task_id":"t-nkjq90dfnj5z","tickets":[],"outlook":""},{"id":"t-nkjq90dfnj5z","title":"Add up","state":"done","requester":"human","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":["It adds"],"files":[],"needs_review":true,"created_at":1798710410.8910732,"changed_at":1798710412.8126066,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041281307172772e+09);
INSERT INTO "results" VALUES('call:0911d30dce979602:1','[{"task_id":"t-sxy3q6p7ef8b","tickets":[],"outlook":""},{"id":"t-sxy3q6p7ef8b","title":"To release","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710413.2372513,"changed_at":1798710413.2372513,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041323782396314e+09);
INSERT INTO "results" VALUES('call:d79d60e887915158:1','[{"task_id":"t-sxy3q6p7ef8b","tickets":[],"outlook":""},{"id":"t-sxy3q6p7ef8b","title":"To release","state":"active","requester":"human","assignee":"human","holder":"human","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710413.2372513,"changed_at":1798710413.6319022,"history":[{"at":1798710413.2374532,"kind":"task","actor":"human","what":"created","subject":"t-sxy3q6p7ef8b","text":""},{"at":1798710413.6320791,"kind":"task","actor":"human","what":"claimed","subject":"t-sxy3q6p7ef8b","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041363244891161e+09);
INSERT INTO "results" VALUES('call:f9452bb3024492af:1','[{"task_id":"t-sxy3q6p7ef8b","tickets":[],"outlook":""},{"id":"t-sxy3q6p7ef8b","title":"To release","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710413.2372513,"changed_at":1798710414.0321705,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041403326487537e+09);
INSERT INTO "results" VALUES('call:28215d5a23f04257:1','[{"task_id":"t-7n656q88w09n","tickets":[],"outlook":""},{"id":"t-7n656q88w09n","title":"To complete","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710414.4730725,"changed_at":1798710414.4730725,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.798710414473511219e+09);
INSERT INTO "results" VALUES('call:00a56b2fee16114a:1','[{"task_id":"t-7n656q88w09n","tickets":[],"outlook":""},{"id":"t-7n656q88w09n","title":"To complete","state":"active","requester":"human","assignee":"human","holder":"human","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710414.4730725,"changed_at":1798710414.9738028,"history":[{"at":1798710414.4732268,"kind":"task","actor":"human","what":"created","subject":"t-7n656q88w09n","text":""},{"at":1798710414.9739716,"kind":"task","actor":"human","what":"claimed","subject":"t-7n656q88w09n","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041497435951231e+09);
INSERT INTO "results" VALUES('call:9bdb33fcceb4399d:1','[{"task_id":"t-7n656q88w09n","tickets":[],"outlook":""},{"id":"t-7n656q88w09n","title":"To complete","state":"done","requester":"human","assignee":"human","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710414.4730725,"changed_at":1798710415.4129896,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041541352033607e+09);
INSERT INTO "results" VALUES('call:c4efbfc4c6da7113:1','[{"task_id":"t-yedkz57np3kv","tickets":[],"outlook":""},{"id":"t-yedkz57np3kv","title":"To fail","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710415.7894735,"changed_at":1798710415.7894735,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041578992199895e+09);
INSERT INTO "results" VALUES('call:a756e3be16509aaf:1','[{"task_id":"t-yedkz57np3kv","tickets":[],"outlook":""},{"id":"t-yedkz57np3kv","title":"To fail","state":"active","requester":"human","assignee":"human","holder":"human","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710415.7894735,"changed_at":1798710416.2599554,"history":[{"at":1798710415.7896192,"kind":"task","actor":"human","what":"created","subject":"t-yedkz57np3kv","text":""},{"at":1798710416.2601602,"kind":"task","actor":"human","what":"claimed","subject":"t-yedkz57np3kv","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041626062917705e+09);
INSERT INTO "results" VALUES('call:de4c323e4ee754a0:1','[{"task_id":"t-yedkz57np3kv","tickets":[],"outlook":""},{"id":"t-yedkz57np3kv","title":"To fail","state":"failed","requester":"human","assignee":"human","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710415.7894735,"changed_at":1798710416.7305875,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041673106741905e+09);
INSERT INTO "results" VALUES('call:3f1f7b0acb61823a:1','[{"task_id":"t-s3w1w4nzztre","tickets":[],"outlook":""},{"id":"t-s3w1w4nzztre","title":"To cancel","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710417.2358105,"changed_at":1798710417.2358105,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041723628830909e+09);
INSERT INTO "results" VALUES('call:67061bd00dcb007f:1','[{"task_id":"t-s3w1w4nzztre","tickets":[],"outlook":""},{"id":"t-s3w1w4nzztre","title":"To cancel","state":"active","requester":"human","assignee":"human","holder":"human","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710417.2358105,"changed_at":1798710417.622203,"history":[{"at":1798710417.2359772,"kind":"task","actor":"human","what":"created","subject":"t-s3w1w4nzztre","text":""},{"at":1798710417.6224272,"kind":"task","actor":"human","what":"claimed","subject":"t-s3w1w4nzztre","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041762292504313e+09);
INSERT INTO "results" VALUES('call:a23c694e5048978c:1','[{"task_id":"t-s3w1w4nzztre","tickets":[],"outlook":""},{"id":"t-s3w1w4nzztre","title":"To cancel","state":"canceled","requester":"human","assignee":"human","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710417.2358105,"changed_at":1798710418.0719774,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041807274270052e+09);
INSERT INTO "results" VALUES('call:b04d4cf4b39c862d:1','[{"task_id":"t-899e1y74d763","tickets":[],"outlook":""},{"id":"t-899e1y74d763","title":"Later","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710418.5056562,"changed_at":1798710418.5056562,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041850608849523e+09);
INSERT INTO "results" VALUES('call:8fffd5ee383e2634:1','[{"task_id":"t-899e1y74d763","tickets":[],"outlook":""},{"id":"t-899e1y74d763","title":"Later","state":"backlog","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710418.5056562,"changed_at":1798710418.9238718,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871041892431521411e+09);
INSERT INTO "results" VALUES('call:d3b0c5c461649d38:1','{"id":"m-5xemvfzr0aak","receipts":[{"recipient":"ann","state":"queued","detail":"can''t be woken; gets it at their next inbox call"}],"already_sent":false,"answer":null,"earlier":[],"unanswered":""}',1.79871042107049250598e+09);
INSERT INTO "results" VALUES('call:9f892dc90674f0b6:3','"b-2sn43jxgf8xt"',1.79871042119350194933e+09);
INSERT INTO "results" VALUES('call:b6f833d512a333e2:1','[{"task_id":"t-tzkb4n8tg65y","tickets":[],"outlook":""},{"id":"t-tzkb4n8tg65y","title":"Add discounts","state":"canceled","requester":"cat","assignee":"cat","holder":null,"worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710421.1869705,"changed_at":1798710422.6076577,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871042260882830618e+09);
INSERT INTO "results" VALUES('call:a3f2bfae53de201d:2','{"id":"r-34ddb70ca21t","pipeline":"own","title":"Add coupons","state":"running","branch":"crewline/add-coupons-34ddb7","worktree":"/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-34ddb7","room":"#run-34ddb7","created_at":1798710428.6565437,"spent":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0},"jobs":[{"stage":"qa","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null,"unverified":{},"from_board":false,"commit":null,"landed_at":null,"unclaimed":false},{"stage":"me","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null,"unverified":{},"from_board":false,"commit":null,"landed_at":null,"unclaimed":false}],"needs":[],"notes":[{"topic":"story","text":"Add coupons","files":[],"author":"human","at":1798710428.6565437}],"warnings":[],"version":"97acdaf536f07f5e","stages":{"qa":[],"me":["qa"]},"trial":null,"night":false,"at_rest":false,"all_landed":false,"not_taken":{},"failed_at_start":{},"refusal":null,"with_checks":true}',1.79871042867983341219e+09);
INSERT INTO "results" VALUES('call:f85efeb321aa7010:1','[{"task_id":"t-5kpm1sr13fe8","tickets":[],"outlook":""},{"id":"t-5kpm1sr13fe8","title":"me: Add coupons","state":"done","requester":"human","assignee":"crewline","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710431.2129874,"changed_at":1798710432.6889277,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.7987104326922662258e+09);
INSERT INTO "results" VALUES('call:1d4dc162bdf6d6a7:1','{"key":"workers.env","value":["ANTHROPIC_BASE_URL","CLAUDE_CODE_OAUTH_TOKEN","CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC","CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION","CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL","CLAUDE_CODE_MAX_RETRIES","CLAUDE_CODE_ENABLE_TODO_TOOLS","HTTPS_PROXY","NO_PROXY"],"source":"global","meaning":"Names of the variables that workers get from your terminal"}',1.79871043533733201025e+09);
INSERT INTO "results" VALUES('call:65dacd04ad15d082:2','{"id":"t-zhbtqx9b53cr","title":"Say done","state":"queued","requester":"human","assignee":"lively-finch","holder":null,"worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710436.4124777,"changed_at":1798710436.4134336,"history":[],"notes":[],"briefs":[],"outlook":"A worker is starting in /STORED-ROOT/project.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}',1.79871043643498134618e+09);
INSERT INTO "results" VALUES('call:50d0510870c12595:7','[{"task_id":"t-zhbtqx9b53cr","tickets":[],"outlook":""},{"id":"t-zhbtqx9b53cr","title":"Say done","state":"done","requester":"human","assignee":"lively-finch","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710436.4124777,"changed_at":1798710439.2196739,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871043922101259233e+09);
INSERT INTO "results" VALUES('o-2zqyn9agtvph','null',1.79871044607336258891e+09);
INSERT INTO "results" VALUES('o-9vsfh5a9chjc','null',1.79871044610125064852e+09);
INSERT INTO "results" VALUES('call:b479a55a3c21fcb6:1','{"items":[{"position":1,"line":1,"source":null,"title":"Add a sale","text":"","after":[],"files":[],"outcome":"new","id":null,"state":null,"differs":[]}],"notes":[]}',1.79871047621266984934e+09);
INSERT INTO "results" VALUES('call:b93abd9c5cf2a622:1','{"items":[{"position":1,"line":1,"source":null,"title":"Add a sale","text":"","after":[],"files":[],"outcome":"new","id":"t-5dnxr84dz3fx","state":"queued","differs":[]}],"notes":[]}',1.79871047721973800663e+09);
INSERT INTO "results" VALUES('call:4d9b30b3eaa4b5bb:2','{"id":"r-w11m339s3bqp","pipeline":"work","title":"The backlog of 2026-12-31","state":"running","branch":"crewline/work-2026-12-31-w11m33","worktree":"/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33","room":"#run-w11m33","created_at":1798710478.219828,"spent":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0},"jobs":[{"stage":"work","piece":"Add a sale","state":"waiting","detail":"","task_id":"t-5dnxr84dz3fx","agent":null,"rounds":0,"checks":{},"number":1,"unverified":{},"from_board":true,"commit":null,"landed_at":null,"unclaimed":false}],"needs":[],"notes":[],"warnings":["--reserve holds only once a quota is reported, and claude has reported none. With an API key, or on some hosts, none ever is."],"version":"53d0da530ea3b79c","stages":{"work":[]},"trial":{"stage":"trial","piece":null,"state":"starting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":0,"unverified":{},"from_board":false,"commit":null,"landed_at":null,"unclaimed":false},"night":true,"at_rest":false,"all_landed":false,"not_taken":{},"failed_at_start":{},"refusal":null,"with_checks":true}',1.79871047826554131504e+09);
INSERT INTO "results" VALUES('call:422e5821fc657e5e:9','[{"task_id":"t-5dnxr84dz3fx","tickets":[],"outlook":""},{"id":"t-5dnxr84dz3fx","title":"Add a sale","state":"done","requester":"human","assignee":"eager-rabbit","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710477.2133162,"changed_at":1798710485.8479426,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1798710485.84992);
INSERT INTO "results" VALUES('call:2a1a753b21236441:1','null',1.7987104949420967102e+09);
INSERT INTO "results" VALUES('call:32f2598f9eb75c3e:1','"b-agbbz0hrgqrc"',1.79871052282043766973e+09);
INSERT INTO "results" VALUES('call:ca6292b09e528e23:1','[{"task_id":"t-dfenj5e8s8hm","tickets":[],"outlook":""},{"id":"t-dfenj5e8s8hm","title":"Round","state":"queued","requester":"human","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710523.190468,"changed_at":1798710523.190468,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871052319109869009e+09);
INSERT INTO "results" VALUES('call:c1b58d45e06bc2ca:4','[{"task_id":"t-dfenj5e8s8hm","tickets":[],"outlook":""},{"id":"t-dfenj5e8s8hm","title":"Round","state":"active","requester":"human","assignee":"bob","holder":"bob","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710523.190468,"changed_at":1798710523.2168941,"history":[{"at":1798710523.1906745,"kind":"task","actor":"human","what":"created","subject":"t-dfenj5e8s8hm","text":""},{"at":1798710523.2171187,"kind":"task","actor":"bob","what":"claimed","subject":"t-dfenj5e8s8hm","text":""}],"notes":["port"],"briefs":[],"outlook":"","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871052321795773503e+09);
INSERT INTO "results" VALUES('call:8f3ef7c46efd9d89:1','"b-cze85rvrr9zf"',1.79871052416280388834e+09);
INSERT INTO "results" VALUES('call:293ac4cf195c9a66:1','{"key":"notify.urls","value":["json://…"],"source":"global","meaning":"Apprise URLs of the services that tell you what needs you"}',1.79871052669188451764e+09);
INSERT INTO "results" VALUES('o-wsgr9gbjvrm2','null',1.79871054390934705731e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:13','[{"task_id":"t-940zjbrzqkxg","tickets":[],"outlook":""},{"id":"t-940zjbrzqkxg","title":"Review it","state":"queued","requester":"ann","assignee":"bob","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710544.9013057,"changed_at":1798710544.9013057,"history":[],"notes":[],"briefs":[],"outlook":"bob can''t be woken, and sees the offer with their next mail.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871054490923285486e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:14','"b-axzbn9j51ssf"',1798710544.93662);
INSERT INTO "results" VALUES('call:271e568f02344caa:18','[{"task_id":"t-1v66ez50b9sa","tickets":[],"outlook":""},{"id":"t-1v66ez50b9sa","title":"Test it","state":"queued","requester":"ann","assignee":"heron@lab","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798710545.5281355,"changed_at":1798710545.5281355,"history":[],"notes":[],"briefs":[],"outlook":"It is offered to heron@lab, who is woken if that device trusts this one.","shared":false,"source":null,"needs_person":false,"resume_at":null,"resume_time":""}]',1.79871054554039525984e+09);
INSERT INTO "results" VALUES('call:271e568f02344caa:19','[{"topic":"relay","text":"It is off.","files":[],"author":"ann","at":1798710545.5981727}]',1.79871054559963059428e+09);
INSERT INTO "results" VALUES('call:5c65d6623e210f0a:1','{"key":"permissions.remote","value":true,"source":"global","meaning":"Put your sessions'' permission dialogs to you as questions too. It has no variable"}',1.79871054592981982232e+09);
CREATE TABLE rooms (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "rooms" VALUES('r-xy8y9ex8pe5h','{"id":"r-xy8y9ex8pe5h","project_id":"p-y78e3tw0znzv","name":"design","topic":"","mode":"digest","latest":0,"posts":0,"is_paused":false,"members":{"a-32k6cfga9hrk":{"mode":"digest","seen":0}},"is_shared":true}');
CREATE TABLE runs (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "runs" VALUES('r-34ddb70ca21t','{"changed_at": 1798710433.5549655,"id":"r-34ddb70ca21t","project_id":"p-y78e3tw0znzv","checkout":"/STORED-ROOT/project","story":"Add coupons","pipeline":{"name":"own","description":"","stages":[{"id":"qa","persona":"","is_human":false,"prompt":"","after":[],"receives":[],"splits":false,"parallel":0,"pieces_from":"","checks":["true"],"has_operators_checks":true,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false},{"id":"me","persona":"","is_human":true,"prompt":"","after":["qa"],"receives":["qa"],"splits":false,"parallel":0,"pieces_from":"","checks":[],"has_operators_checks":false,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false}],"limits":{"minutes":null,"tokens":null,"dollars":null}},"personas":{},"branch":"crewline/add-coupons-34ddb7","base":"81661e4e4362fac37af058f7fee241601f27debc","created_at":1798710428.6565437,"state":"done","jobs":[{"number":1,"stage_id":"qa","piece":null,"step":"done","task_id":"","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"81661e4e4362fac37af058f7fee241601f27debc","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","files":[],"left_out":[],"checks":[{"command":"true","commit":"81661e4e4362fac37af058f7fee241601f27debc","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","worker_id":"w-fr8sv4vjsbhm","passed":true,"ending":"exit code 0","output":"","needs_own_probe":false}],"probe":null,"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false,"why_skipped":"","landed":[],"landed_at":null,"has_changes":false,"is_cleared":false},{"number":2,"stage_id":"me","piece":null,"step":"done","task_id":"t-5kpm1sr13fe8","feedback":[],"is_overtaken":false,"author":"human","result":"","criteria":[],"questions":[],"pieces":[],"commit":"81661e4e4362fac37af058f7fee241601f27debc","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","files":[],"left_out":[],"checks":[],"probe":null,"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false,"why_skipped":"","landed":[],"landed_at":null,"has_changes":false,"is_cleared":false}],"jobs_made":2,"decisions":[],"kept":[],"subfolder":"","is_inside":false,"recipe":{"setup":["true"],"teardown":[],"check":["git diff --quiet"],"setup_minutes":20.0},"trial":null,"findings":[{"command":"true","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","sight":"blind"}],"night":null,"pull_request":null}');
INSERT INTO "runs" VALUES('r-w11m339s3bqp','{"changed_at": 1798710498.416546,"id":"r-w11m339s3bqp","project_id":"p-y78e3tw0znzv","checkout":"/STORED-ROOT/project","story":"The backlog of 2026-12-31","pipeline":{"name":"work","description":"","stages":[{"id":"work","persona":"dev","is_human":false,"prompt":"","after":[],"receives":[],"splits":false,"parallel":3,"pieces_from":"","checks":["git diff --quiet"],"has_operators_checks":true,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false}],"limits":{"minutes":null,"tokens":null,"dollars":null}},"personas":{"dev":{"name":"dev","prompt":"You build what the task asks for, and no more. Read the code around it first and follow its\nstyle. Add or change tests along with the code. Stay within the files that the task names, if it\nnames any. Never weaken a test to make it pass. Report what you changed, what you ran and what\nyou did not check.","role":"dev","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}},"product":{"name":"product","prompt":"You turn a request into work that others can build and check. Read the code that it touches\nfirst. State acceptance criteria that a test or a reader can verify, and say what is out of scope.\nIf the work divides into parts that touch different files, split it that way. Where the request\nleaves a real choice open, raise the question and don''t guess. Change no files.","role":"product","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}},"qa":{"name":"qa","prompt":"You find out whether the work meets its criteria. Trust no report: look at the code and the\nresults of the checks. Try the edges and bad input. For each fault give the file, the steps, what\nyou expected and what happened, and send it back to its author. Don''t fix it yourself.","role":"qa","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}},"reviewer":{"name":"reviewer","prompt":"You review a change as its next maintainer would. Look for wrong behaviour, security holes, lost\ndata, missing tests and needless complexity, in that order. Send back only what must change, with\nfile and line. Put matters of taste in your report. Change no files.","role":"reviewer","engine":{"host":"","model":"","quota":null,"account":"","agent":""},"permissions":"","commands":[],"policy":{},"tiers":{"normal":[{"host":"claude","model":"","quota":null,"account":"","agent":""}]}}},"branch":"crewline/work-2026-12-31-w11m33","base":"81661e4e4362fac37af058f7fee241601f27debc","created_at":1798710478.219828,"state":"applied","jobs":[{"number":1,"stage_id":"work","piece":{"title":"Add a sale","text":"","files":[],"tier":"","after":[],"task_id":"t-5dnxr84dz3fx","persona":""},"step":"done","task_id":"t-5dnxr84dz3fx","feedback":[],"is_overtaken":false,"author":"eager-rabbit","result":"Done.","criteria":[],"questions":[],"pieces":[],"commit":"08e793df63aee158d3c71aabbaa56540dd185071","tree":"978cec66483e5012cc18f2dbcea05bb0eee7f5c5","files":["sale.js"],"left_out":[],"checks":[{"command":"git diff --quiet","commit":"08e793df63aee158d3c71aabbaa56540dd185071","tree":"978cec66483e5012cc18f2dbcea05bb0eee7f5c5","worker_id":"w-ke9y6a3dzt7v","passed":true,"ending":"exit code 0","output":"","needs_own_probe":false}],"probe":null,"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false,"why_skipped":"","landed":["08e793df63aee158d3c71aabbaa56540dd185071"],"landed_at":1798710489.122,"has_changes":false,"is_cleared":false}],"jobs_made":1,"decisions":[],"kept":[],"subfolder":"","is_inside":false,"recipe":{"setup":["true"],"teardown":[],"check":["git diff --quiet"],"setup_minutes":20.0},"trial":{"number":0,"stage_id":"trial","piece":null,"step":"done","task_id":"","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"81661e4e4362fac37af058f7fee241601f27debc","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","files":[],"left_out":[],"checks":[{"command":"git diff --quiet","commit":"81661e4e4362fac37af058f7fee241601f27debc","tree":"2bdefe288e5c1fdc234996a44569f0fb9e384994","worker_id":"w-f4cqtpkr5px4","passed":true,"ending":"exit code 0","output":"","needs_own_probe":false}],"probe":null,"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false,"why_skipped":"","landed":[],"landed_at":null,"has_changes":false,"is_cleared":false},"findings":[{"command":"git diff --quiet","tree":"","sight":"sees"}],"night":{"named":["t-5dnxr84dz3fx"],"roles":{"dev":"dev","product":"product","qa":"qa","reviewer":"reviewer"},"until":null,"is_over":false,"is_open":false,"is_at_rest":false,"passed_over":{},"refusal":"","elsewhere":{},"tip":"08e793df63aee158d3c71aabbaa56540dd185071"},"pull_request":{"address":{"host":"github.localhost","repository":"acme/shop","number":1,"url":"http://github.localhost/acme/shop/pull/1"},"remote":"origin","state":"open","commit":"08e793df63aee158d3c71aabbaa56540dd185071","landings":"2e5bb7ab3d5bb619","description":"1c47fd750aa419d74d042d39fd12acad303938db823a2a36ca7379ca19df2aea","is_described":true,"openings":1,"seen":[],"remarks":[],"remarks_made":0,"rounds":{},"looked_at":1798710494.9416814,"news_at":1798710494.9416833,"interval":60.0,"not_before":0.0,"failures":0,"trouble":"","push_trouble":"","has_lapsed":false}}');
CREATE TABLE sessions (
        anchor TEXT PRIMARY KEY,
        agent_id TEXT NOT NULL,
        host TEXT NOT NULL,
        pid INTEGER NOT NULL,
        started REAL NOT NULL,
        state TEXT NOT NULL,
        has_hooks INTEGER NOT NULL,
        notes TEXT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "sessions" VALUES('link:271e568f02344caa','a-32k6cfga9hrk','generic',7241,18040.52,'idle',0,'{"accounts": {"claude": "default", "codex": "default", "opencode": "default", "gemini": "default", "copilot": "default", "qwen": "default", "pi": "default"}}');
INSERT INTO "sessions" VALUES('link:9f892dc90674f0b6','a-xk1sykb9agta','generic',7682,18065.32,'idle',0,'{"accounts": {"claude": "default", "codex": "default", "opencode": "default", "gemini": "default", "copilot": "default", "qwen": "default", "pi": "default"}}');
INSERT INTO "sessions" VALUES('link:c1b58d45e06bc2ca','a-5z51ztr8r4df','generic',7383,18045.64,'idle',0,'{"accounts": {"claude": "default", "codex": "default", "opencode": "default", "gemini": "default", "copilot": "default", "qwen": "default", "pi": "default"}}');
CREATE TABLE shared (
        team_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (team_id, kind, key)
    );
INSERT INTO "shared" VALUES('bb02d8682c785c4bcf8d0aa217181192','room','#design','{"hall":{"name":"design","topic":"","mode":"digest","members":["a-32k6cfga9hrk:b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8"]},"said":null}');
INSERT INTO "shared" VALUES('bb02d8682c785c4bcf8d0aa217181192','note','port','{"topic":"port","text":"8080","files":[],"author":"human","device":"b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8","at":1798710446.09029}');
INSERT INTO "shared" VALUES('bb02d8682c785c4bcf8d0aa217181192','lease','l-bvs2p6sd2g5r','{"want":{"id":"l-bvs2p6sd2g5r","shape":"folder","text":"src","scope":"worktree","ttl":3600.0,"note":""},"holder":"a-32k6cfga9hrk:b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8","expires_at":1798714143.8810377,"source":null}');
CREATE TABLE spending (
        day TEXT NOT NULL,
        project_id TEXT NOT NULL,
        host TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        dollars REAL NOT NULL,
        unpriced_tokens INTEGER NOT NULL,
        PRIMARY KEY (day, project_id, host)
    );
INSERT INTO "spending" VALUES('2026-12-31','p-y78e3tw0znzv','claude',770,2.52900000000000086536e-03,0);
CREATE TABLE standings (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "standings" VALUES('claude:default','{"id":"claude:default","blocks":[],"windows":[{"name":"5 hours","used_percent":40.0,"resets_at":1798714146.0,"model":""}],"reported_at":1798710548.8166184,"warned_of":[]}');
CREATE TABLE submissions (
        task_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        at REAL NOT NULL,
        diff TEXT NOT NULL,
        PRIMARY KEY (task_id, number)
    );
INSERT INTO "submissions" VALUES('t-nkjq90dfnj5z',1,1798710411.89635,'{"base":"81661e4e4362fac37af058f7fee241601f27debc","commit":"","worktree":"/STORED-ROOT/project","files":[],"left_out":[],"problem":""}');
INSERT INTO "submissions" VALUES('t-nkjq90dfnj5z',2,1.7987104124319598675e+09,'{"base":"81661e4e4362fac37af058f7fee241601f27debc","commit":"","worktree":"/STORED-ROOT/project","files":[],"left_out":[],"problem":""}');
INSERT INTO "submissions" VALUES('t-zhbtqx9b53cr',1,1.79871043922080039978e+09,'{"base":"81661e4e4362fac37af058f7fee241601f27debc","commit":"","worktree":"/STORED-ROOT/project","files":[],"left_out":[],"problem":""}');
INSERT INTO "submissions" VALUES('t-5dnxr84dz3fx',1,1.79871048584962487217e+09,'{"base":"81661e4e4362fac37af058f7fee241601f27debc","commit":"","worktree":"/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work","files":[{"path":"sale.js","how":"added","added":1,"removed":0,"old_path":"","note":"","patch":"@@ -0,0 +1 @@\n+// Done.\n","is_older":false}],"left_out":[],"problem":""}');
CREATE TABLE task_briefs (
        task_id TEXT NOT NULL,
        brief_id TEXT NOT NULL,
        PRIMARY KEY (task_id, brief_id)
    ) WITHOUT ROWID;
INSERT INTO "task_briefs" VALUES('t-3wg9hsvn4735','b-axzbn9j51ssf');
INSERT INTO "task_briefs" VALUES('t-dfenj5e8s8hm','b-cze85rvrr9zf');
INSERT INTO "task_briefs" VALUES('t-tzkb4n8tg65y','b-2sn43jxgf8xt');
CREATE TABLE tasks (id TEXT PRIMARY KEY, changed_at REAL NOT NULL, fields TEXT NOT NULL);
INSERT INTO "tasks" VALUES('t-nkjq90dfnj5z',1.79871041281260657307e+09,'{"id":"t-nkjq90dfnj5z","project_id":"p-y78e3tw0znzv","title":"Add up","requester_id":"human:p-y78e3tw0znzv","assignee":"a-32k6cfga9hrk","state":"done","holder_id":"","author_id":"a-32k6cfga9hrk","after":[],"criteria":["It adds"],"files":[],"needs_review":true,"worktree":"","created_at":1798710410.8910732,"changed_at":1798710412.8126066,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-sxy3q6p7ef8b',1.79871041403217053408e+09,'{"id":"t-sxy3q6p7ef8b","project_id":"p-y78e3tw0znzv","title":"To release","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"queued","holder_id":"","author_id":"human:p-y78e3tw0znzv","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710413.2372513,"changed_at":1798710414.0321705,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-7n656q88w09n',1.79871041541298961642e+09,'{"id":"t-7n656q88w09n","project_id":"p-y78e3tw0znzv","title":"To complete","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"done","holder_id":"","author_id":"human:p-y78e3tw0znzv","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710414.4730725,"changed_at":1798710415.4129896,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-yedkz57np3kv',1.79871041673058748239e+09,'{"id":"t-yedkz57np3kv","project_id":"p-y78e3tw0znzv","title":"To fail","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"failed","holder_id":"","author_id":"human:p-y78e3tw0znzv","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710415.7894735,"changed_at":1798710416.7305875,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-s3w1w4nzztre',1.79871041807197737695e+09,'{"id":"t-s3w1w4nzztre","project_id":"p-y78e3tw0znzv","title":"To cancel","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"canceled","holder_id":"","author_id":"human:p-y78e3tw0znzv","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710417.2358105,"changed_at":1798710418.0719774,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-899e1y74d763',1.7987104189238717556e+09,'{"id":"t-899e1y74d763","project_id":"p-y78e3tw0znzv","title":"Later","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"backlog","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710418.5056562,"changed_at":1798710418.9238718,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-tzkb4n8tg65y',1.79871042260765767097e+09,'{"id":"t-tzkb4n8tg65y","project_id":"p-y78e3tw0znzv","title":"Add discounts","requester_id":"a-xk1sykb9agta","assignee":"","state":"canceled","holder_id":"","author_id":"a-xk1sykb9agta","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"/STORED-ROOT/project","created_at":1798710421.1869705,"changed_at":1798710422.6076577,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-5kpm1sr13fe8',1.79871043268892765037e+09,'{"id":"t-5kpm1sr13fe8","project_id":"p-y78e3tw0znzv","title":"me: Add coupons","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"done","holder_id":"","author_id":"crewline","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710431.2129874,"changed_at":1798710432.6889277,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-zhbtqx9b53cr',1.79871043921967387196e+09,'{"id":"t-zhbtqx9b53cr","project_id":"p-y78e3tw0znzv","title":"Say done","requester_id":"human:p-y78e3tw0znzv","assignee":"a-bdbzvdvtagzs","state":"done","holder_id":"","author_id":"a-bdbzvdvtagzs","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710436.4124777,"changed_at":1798710439.2196739,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-5dnxr84dz3fx',1.79871048912206768985e+09,'{"id":"t-5dnxr84dz3fx","project_id":"p-y78e3tw0znzv","title":"Add a sale","requester_id":"human:p-y78e3tw0znzv","assignee":"a-rx6h6vfse4za","state":"done","holder_id":"","author_id":"a-rx6h6vfse4za","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710477.2133162,"changed_at":1798710489.1220677,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-dfenj5e8s8hm',1.79871052415365147592e+09,'{"id":"t-dfenj5e8s8hm","project_id":"p-y78e3tw0znzv","title":"Round","requester_id":"human:p-y78e3tw0znzv","assignee":"","state":"queued","holder_id":"","author_id":"a-5z51ztr8r4df","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"/STORED-ROOT/project","created_at":1798710523.190468,"changed_at":1798710524.1536515,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-940zjbrzqkxg',1.79871054490130567555e+09,'{"id":"t-940zjbrzqkxg","project_id":"p-y78e3tw0znzv","title":"Review it","requester_id":"a-32k6cfga9hrk","assignee":"a-5z51ztr8r4df","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710544.9013057,"changed_at":1798710544.9013057,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-3wg9hsvn4735',1.79871054492714095118e+09,'{"id":"t-3wg9hsvn4735","project_id":"p-y78e3tw0znzv","title":"Round totals","requester_id":"a-32k6cfga9hrk","assignee":"","state":"queued","holder_id":"","author_id":"a-32k6cfga9hrk","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"/STORED-ROOT/project","created_at":1798710544.921871,"changed_at":1798710544.927141,"is_shared":false,"devices":[],"source":"","delegated_to":"","delegated_by":""}');
INSERT INTO "tasks" VALUES('t-1v66ez50b9sa',1.79871054552813553805e+09,'{"id":"t-1v66ez50b9sa","project_id":"p-y78e3tw0znzv","title":"Test it","requester_id":"a-32k6cfga9hrk","assignee":"a-qt3emaz8mz7s","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1798710545.5281355,"changed_at":1798710545.5281355,"is_shared":false,"devices":[],"source":"","delegated_to":"a34edc21629b8e823e97c19e4cc906319f7ed8e446d01c8a2a7bcd46fe637945","delegated_by":""}');
CREATE TABLE teams (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "teams" VALUES('bb02d8682c785c4bcf8d0aa217181192','{"id":"bb02d8682c785c4bcf8d0aa217181192","name":"shop","project_id":"p-y78e3tw0znzv","relay":"ws://stored-relay.invalid","ring":"bb02d8682c785c4bcf8d0aa2171811920001f07bae5ba2f09bb704c1351cd626be7ae8bd612584236c85d6ab6bd27368d23a","epoch":0,"members":{"b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8":"desk","85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15":"laptop"},"cursor":5,"at":1798710543.8810377,"applied":{"b0d609fd4e8b01281c20f5f944e0b9847382094c51c6a2270b7bd4e0448926f8":1798710445953629,"85a241a7491a0de33a227cdb53127474824dfd8de6626fc6c51ba4a96d395c15":1798710456113073},"needs_new_key":false,"relay_ahead":-0.012047290802001953,"mark":"364f50745805926ffbef3d177608239a","broken":"none","halts":[],"absent":[],"is_joining":false}');
CREATE TABLE watches (
        agent_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        target TEXT NOT NULL,
        PRIMARY KEY (agent_id, kind, target)
    ) WITHOUT ROWID;
INSERT INTO "watches" VALUES('a-5z51ztr8r4df','resources','[[{"shape": "folder", "text": "src", "project_id": "p-y78e3tw0znzv", "worktree": "/STORED-ROOT/project", "ignores_case": false, "label": "src/**"}, "worktree"]]');
CREATE TABLE workers (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "workers" VALUES('w-zb8trxz4mntv','{"worker": {"id": "w-zb8trxz4mntv", "state": "ended", "started_at": 1798710429.2809346, "changed_at": 1798710429.5721993, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [7886, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1807374"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-fr8sv4vjsbhm','{"worker": {"id": "w-fr8sv4vjsbhm", "state": "ended", "started_at": 1798710429.6253417, "changed_at": 1798710429.9088612, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 65], "host_process": null, "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-4rg3vzm2w4a4','{"worker": {"id": "w-4rg3vzm2w4a4", "state": "ended", "started_at": 1798710430.3285706, "changed_at": 1798710430.6118753, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8002, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1807479"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-4zp4cxx54e0z','{"worker": {"id": "w-4zp4cxx54e0z", "state": "ended", "started_at": 1798710430.7171865, "changed_at": 1798710430.9709606, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8025, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1807516"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-aem7xqqk4kxw','{"worker": {"id": "w-aem7xqqk4kxw", "state": "ended", "started_at": 1798710436.4467335, "changed_at": 1798710439.5700834, "turns": 1, "cause": "Its work has ended.", "resets_at": null, "input_tokens": 200, "output_tokens": 20, "dollars": 0.0005620000000000001, "exit_code": null, "cached_tokens": 20, "stuck": "", "model": "claude-sonnet-5-6", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 35931], "host_process": [8179, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1808096"], "outbox": [], "instructions": 3, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": true, "stop_cause": "Its work has ended.", "wishes": {}, "memory": {}, "trail": {"lines": ["\u2192 task {\"text\": \"Done.\", \"action\": \"complete\"}", "ok"], "count": 2, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-tkqbn4wxwyet','{"worker": {"id": "w-tkqbn4wxwyet", "state": "ended", "started_at": 1798710478.7114956, "changed_at": 1798710479.0311575, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8641, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812319"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-f4cqtpkr5px4','{"worker": {"id": "w-f4cqtpkr5px4", "state": "ended", "started_at": 1798710479.117583, "changed_at": 1798710479.5109143, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8651, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812365"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-wgvmmh0da2ek','{"worker": {"id": "w-wgvmmh0da2ek", "state": "ended", "started_at": 1798710479.9136074, "changed_at": 1798710480.3630242, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8691, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812449"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-gaegw5bs4cdm','{"worker": {"id": "w-gaegw5bs4cdm", "state": "ended", "started_at": 1798710480.5249119, "changed_at": 1798710480.9249516, "turns": 0, "cause": "It exited with code 1.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 1, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8704, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812506"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-e4f8b9mzy66d','{"worker": {"id": "w-e4f8b9mzy66d", "state": "ended", "started_at": 1798710481.4517455, "changed_at": 1798710481.8007398, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8762, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812596"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-h9wtkrpvqk9e','{"worker": {"id": "w-h9wtkrpvqk9e", "state": "ended", "started_at": 1798710481.930569, "changed_at": 1798710486.875791, "turns": 1, "cause": "Its work has ended.", "resets_at": null, "input_tokens": 300, "output_tokens": 30, "dollars": 0.0008430000000000002, "exit_code": null, "cached_tokens": 30, "stuck": "", "model": "claude-sonnet-5-6", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 37427], "host_process": [8769, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1812649"], "outbox": [], "instructions": 3, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": true, "stop_cause": "Its work has ended.", "wishes": {}, "memory": {}, "trail": {"lines": ["\u2192 Write {\"content\": \"// Done.\\n\", \"file_path\": \"/STORED-ROOT/home/crewline-worktrees/project-d2b64b/run-w11m33-1-work/sale.js\"}", "\u2192 task {\"text\": \"Done.\", \"action\": \"complete\"}", "ok"], "count": 3, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-bewkab2ey799','{"worker": {"id": "w-bewkab2ey799", "state": "ended", "started_at": 1798710487.8958597, "changed_at": 1798710488.3064156, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8906, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1813241"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
INSERT INTO "workers" VALUES('w-ke9y6a3dzt7v','{"worker": {"id": "w-ke9y6a3dzt7v", "state": "ended", "started_at": 1798710488.3839796, "changed_at": 1798710488.9365296, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": "", "model": "", "setback": null, "retry_at": null, "is_cut_off": false, "is_hopeless": false}, "permissions": "edit", "read_to": [0, 114], "host_process": [8916, "dae53c9f-041f-4e3c-91b4-c2b15fdf228c:1813306"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "throttles": 0, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": [], "progress": ""}}');
CREATE INDEX bindings_by_agent ON bindings (agent_id);
CREATE INDEX messages_by_question ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_by_room ON messages (room_id, seq) WHERE room_id IS NOT NULL;
CREATE INDEX deliveries_by_state ON deliveries (recipient_id, state, seq);
CREATE INDEX deliveries_awaited ON deliveries (recipient_id) WHERE awaited;
CREATE INDEX briefs_unfinished ON briefs (is_over, changed_at);
CREATE INDEX postings_open ON postings (team_id, number) WHERE NOT is_over;
CREATE INDEX events_by_task ON events (subject, seq) WHERE kind = 'task';
CREATE INDEX prompts_by_conversation ON prompts (conversation, seq);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',77);
INSERT INTO "sqlite_sequence" VALUES('prompts',2);
COMMIT;
PRAGMA application_id = 1129465175;
PRAGMA user_version = 2;
