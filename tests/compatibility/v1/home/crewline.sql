PRAGMA application_id = 1129465175;
PRAGMA user_version = 1;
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
INSERT INTO "agents" VALUES('a-2n29a0re1dj6','p-da43jekr6ns2','otter@laptop','generic','/STORED-ROOT/laptop/project','',1800000000.0,'','','',0.0,'','[]','{}','92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105');
INSERT INTO "agents" VALUES('a-57ph6ddba1cx','p-da43jekr6ns2','ann','generic','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'qa','Keep the cart right','Testing totals',1800000000.0,'','[]','{"talk": "inbox"}','');
INSERT INTO "agents" VALUES('a-b478peeqh5q3','p-da43jekr6ns2','bob','generic','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-f2b46eb4187c','p-da43jekr6ns2','human@laptop','person','/STORED-ROOT/laptop/project','',-6.852626800537109375e-03,'','','',0.0,'','[]','{}','92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105');
INSERT INTO "agents" VALUES('a-mns3scjn89n5','p-da43jekr6ns2','cat','claude','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'','','',0.0,'','[]','{}','');
CREATE TABLE approvals (
        project_id TEXT NOT NULL,
        path TEXT NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (project_id, path, digest)
    ) WITHOUT ROWID;
INSERT INTO "approvals" VALUES('p-da43jekr6ns2','.crewline/tools/checks.py','82820121dd0131e7499b9f6b2b06eb7df0d30750d7c5a365392255204e286efe');
CREATE TABLE asks (
        seq INTEGER PRIMARY KEY,
        project_id TEXT NOT NULL,
        task_id TEXT,
        questions TEXT NOT NULL
    );
INSERT INTO "asks" VALUES(11,'p-da43jekr6ns2','t-xp37tzvfabcn','[{"text": "Which database?", "options": ["SQLite", "PostgreSQL"], "multiple": false}]');
CREATE TABLE bindings (key TEXT PRIMARY KEY, agent_id TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('link:5c712c9ef194476eb22cfb89faddfbd6','a-57ph6ddba1cx');
INSERT INTO "bindings" VALUES('link:6fd8c2b53d9e4b9ba72c59b8dbf5b26e','a-b478peeqh5q3');
INSERT INTO "bindings" VALUES('conversation:claude:ff12bb50580f4208a5824114c3e44762','a-mns3scjn89n5');
INSERT INTO "bindings" VALUES('process:claude:15823:3105.48','a-mns3scjn89n5');
CREATE TABLE briefs (
        id TEXT PRIMARY KEY,
        project_id TEXT NOT NULL,
        is_over INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "briefs" VALUES('b-xjbt7fdvjdp3','p-da43jekr6ns2',0,1800000000.0,'{"id":"b-xjbt7fdvjdp3","project_id":"p-da43jekr6ns2","agent_id":"a-mns3scjn89n5","agent":"cat","host":"claude","worktree":"/STORED-ROOT/project","reason":"it handed the work over","created_at":1800000000.0,"conversation":"conversation:claude:ff12bb50580f4208a5824114c3e44762","journal":{"first_request":"Add discounts","requests":["Add discounts"],"interrupted":[],"outcome":"open","turns":[[1800000000.0,null]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""},"session_notes":{"conversation":"conversation:claude:ff12bb50580f4208a5824114c3e44762"},"in_hand":{"tasks":[],"leases":[],"questions":[],"mail":[]},"step":"ready","changed_at":1800000000.0,"is_driven":false,"title":"Add discounts","words":"Next: the tests.","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"db4ad2a3eae0976a19a83238c296e7ebbf345474","files":[{"path":"src/a.py","how":"modified","changed_at":1798200147.3904297,"old_path":""}],"commits":[],"more_files":0},"not_its_own":{"src/a.py":"it changed outside their turns"},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[]},"snapshot":{"commit":"3a1c3e5a63ad2b05f8979390e310837a6fcbc4f6","base":"db4ad2a3eae0976a19a83238c296e7ebbf345474","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-xjbt7fdvjdp3.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-myme58k82jby"],"waiting_ids":["t-myme58k82jby"],"is_placed":false,"stand_in_id":"","own_host":"claude","purpose":"","resume_at":null,"needs_person":false,"is_watched":false,"is_for_team":false,"is_sent":false},"device":""}','# Brief b-xjbt7fdvjdp3: Add discounts

cat (claude) was working in /STORED-ROOT/project when it handed the work over, at 2027-01-15 08:00 UTC.

## The operator''s last request (not yet answered)
> Add discounts

## In cat''s own words
> Next: the tests.

## Uncommitted changes
- src/a.py: modified; not by cat (it changed outside their turns)

## Record
- Branch: main at db4ad2a3eae0
- Snapshot: 3a1c3e5a63ad2b05f8979390e310837a6fcbc4f6
');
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
INSERT INTO "deliveries" VALUES(1,'human:p-da43jekr6ns2','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(2,'a-57ph6ddba1cx','answered',1,0,1,'5c712c9ef194476eb22cfb89faddfbd6',3,'',1800000000.0);
INSERT INTO "deliveries" VALUES(3,'a-b478peeqh5q3','read',1,0,1,'6fd8c2b53d9e4b9ba72c59b8dbf5b26e',3,'',1800000000.0);
INSERT INTO "deliveries" VALUES(4,'a-b478peeqh5q3','queued',1,1,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(5,'human:p-da43jekr6ns2','queued',1,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(6,'a-2n29a0re1dj6','relayed',0,0,0,NULL,NULL,'has it unread on laptop',1800000000.0);
INSERT INTO "deliveries" VALUES(7,'a-b478peeqh5q3','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(9,'a-57ph6ddba1cx','replaced',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(10,'a-57ph6ddba1cx','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(11,'human:p-da43jekr6ns2','queued',1,1,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(12,'a-57ph6ddba1cx','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(13,'human:p-da43jekr6ns2','queued',0,0,0,NULL,NULL,'',1800000000.0);
CREATE TABLE devices (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "devices" VALUES('92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105','{"id":"92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105","name":"laptop","trust":"act","pairing":"none","relays":[],"queued":1800000000000000,"received":0,"pulse":1800000000000003,"word":0,"seen_at":1800000000.0}');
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
INSERT INTO "events" VALUES(1,'p-da43jekr6ns2',1800000000.0,'agent','ann','came online','','generic');
INSERT INTO "events" VALUES(2,'p-da43jekr6ns2',1800000000.0,'agent','bob','came online','','generic');
INSERT INTO "events" VALUES(3,'p-da43jekr6ns2',1800000000.0,'lease','bob','leased','docs/**','');
INSERT INTO "events" VALUES(4,'p-da43jekr6ns2',1800000000.0,'room','ann','created','#design','');
INSERT INTO "events" VALUES(5,'p-da43jekr6ns2',1800000000.0,'room','ann','invited to','#design','bob');
INSERT INTO "events" VALUES(6,'p-da43jekr6ns2',1800000000.0,'note','ann','wrote','style','');
INSERT INTO "events" VALUES(7,'p-da43jekr6ns2',1800000000.0,'task','ann','created','t-xp37tzvfabcn','Totals ignore discounts.');
INSERT INTO "events" VALUES(8,'p-da43jekr6ns2',1800000000.0,'task','ann','created','t-ar63ffn1cj0m','');
INSERT INTO "events" VALUES(9,'p-da43jekr6ns2',1800000000.0,'task','crewline','blocked','t-ar63ffn1cj0m','');
INSERT INTO "events" VALUES(10,'p-da43jekr6ns2',1800000000.0,'task','ann','created','t-sdtwhfr1sktm','');
INSERT INTO "events" VALUES(11,'p-da43jekr6ns2',1800000000.0,'task','bob','claimed','t-xp37tzvfabcn','');
INSERT INTO "events" VALUES(12,'p-da43jekr6ns2',1800000000.0,'task','bob','reported','t-xp37tzvfabcn','Found it.');
INSERT INTO "events" VALUES(13,'p-da43jekr6ns2',1800000000.0,'task','bob','asked the operator','t-xp37tzvfabcn','Which database?
  1) SQLite
  2) PostgreSQL');
INSERT INTO "events" VALUES(14,'p-da43jekr6ns2',1800000000.0,'task','ann','created','t-2xb67360pn0f','');
INSERT INTO "events" VALUES(15,'p-da43jekr6ns2',1800000000.0,'task','ann','claimed','t-2xb67360pn0f','');
INSERT INTO "events" VALUES(16,'p-da43jekr6ns2',1800000000.0,'task','ann','completed','t-2xb67360pn0f','Done.');
INSERT INTO "events" VALUES(17,'p-da43jekr6ns2',1800000000.0,'agent','cat','came online','','claude');
INSERT INTO "events" VALUES(18,'p-da43jekr6ns2',1800000000.0,'brief','cat','began a handoff','b-xjbt7fdvjdp3','it handed the work over');
INSERT INTO "events" VALUES(19,'p-da43jekr6ns2',1800000000.0,'task','crewline','created','t-myme58k82jby','Finish the work that cat began. Its brief says what that is.');
INSERT INTO "events" VALUES(20,'p-da43jekr6ns2',1800000000.0,'task','cat','parked','t-myme58k82jby','It handed the work over. Brief: b-xjbt7fdvjdp3.');
INSERT INTO "events" VALUES(21,'p-da43jekr6ns2',1800000000.0,'run','human','started','r-8p1ncff39p0s','Add three parts');
INSERT INTO "events" VALUES(22,'p-da43jekr6ns2',1800000000.0,'run','crewline','had a check pass in','r-8p1ncff39p0s','"true"');
INSERT INTO "events" VALUES(23,'p-da43jekr6ns2',1800000000.0,'task','crewline','created','t-jd66p3hf81f1','Accept r-8p1ncff39p0s, or send it back.');
INSERT INTO "events" VALUES(24,'p-da43jekr6ns2',1800000000.0,'task','crewline','submitted','t-jd66p3hf81f1','No check was run here.
Read it: crewline runs pr r-8p1ncff39p0s; git diff db4ad2a3eae0 crewline/add-three-parts-8p1ncf
qa: The check "true" passed on db4ad2a3eae0.');
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('device.id','706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917');
INSERT INTO "facts" VALUES('device.number','1800000000000000');
INSERT INTO "facts" VALUES('settings.last_good','[device]
name = "desk"

[projects."/STORED-ROOT/project".lease]
ttl_seconds = 3600
');
CREATE TABLE job_groups (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "job_groups" VALUES('r-8p1ncff39p0s','{"id":"r-8p1ncff39p0s","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"paused_for":""}');
CREATE TABLE jobs (task_id TEXT PRIMARY KEY, fields TEXT NOT NULL);
CREATE TABLE journals (
        conversation TEXT PRIMARY KEY,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL
    );
INSERT INTO "journals" VALUES('conversation:claude:ff12bb50580f4208a5824114c3e44762',1800000000.0,'{"first_request":"Add discounts","requests":["Add discounts"],"interrupted":[],"outcome":"stopped","turns":[[1800000000.0,null]],"assumptions":[],"brief_id":"b-xjbt7fdvjdp3","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""}');
CREATE TABLE lease_queue (
        seq INTEGER PRIMARY KEY,
        ticket TEXT NOT NULL UNIQUE,
        wanted TEXT NOT NULL
    );
CREATE TABLE leases (
        id TEXT PRIMARY KEY,
        holder_id TEXT NOT NULL,
        resource TEXT NOT NULL,
        scope TEXT NOT NULL,
        ttl REAL NOT NULL,
        note TEXT NOT NULL,
        expires_at REAL NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "leases" VALUES('l-nczfrvzsx7dq','a-b478peeqh5q3','{"shape": "folder", "text": "docs", "project_id": "p-da43jekr6ns2", "worktree": "/STORED-ROOT/project", "ignores_case": false, "label": "docs/**"}','worktree',3600.0,'Rewriting',1800003600.0);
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
INSERT INTO "messages" VALUES(1,'m-fj7s6csd697a','crewline','human','notice',1800000000.0,NULL,NULL,NULL,0,NULL,NULL,NULL,'laptop has joined team crew. `crewline team members` shows it.');
INSERT INTO "messages" VALUES(2,'m-3yah96ehf10d','a-b478peeqh5q3','ann','question',1800000000.0,NULL,NULL,NULL,0,'call:6fd8c2b53d9e4b9ba72c59b8dbf5b26e:2',NULL,NULL,'Is the cart ready?');
INSERT INTO "messages" VALUES(3,'m-sq40zs8tc14g','a-57ph6ddba1cx','bob','message',1800000000.0,NULL,'m-3yah96ehf10d',NULL,0,'call:5c712c9ef194476eb22cfb89faddfbd6:4',NULL,NULL,'It is.');
INSERT INTO "messages" VALUES(4,'m-7vfm26mb2ybe','a-57ph6ddba1cx','bob','question',1800000000.0,'ports',NULL,NULL,0,'call:5c712c9ef194476eb22cfb89faddfbd6:5',NULL,NULL,'Which port?');
INSERT INTO "messages" VALUES(5,'m-z57wp5fs8d84','a-57ph6ddba1cx','human','message',1800000000.0,NULL,NULL,'warn',0,'call:5c712c9ef194476eb22cfb89faddfbd6:6',NULL,NULL,'Totals are ¤ 0 for an empty cart.');
INSERT INTO "messages" VALUES(6,'m-t55kfn7d8vb7','a-57ph6ddba1cx','otter@laptop','message',1800000000.0,NULL,NULL,NULL,0,'call:5c712c9ef194476eb22cfb89faddfbd6:7',NULL,NULL,'Hello from the desk.');
INSERT INTO "messages" VALUES(7,'m-mex0299xvaj5','crewline','bob','notice',1800000000.0,NULL,NULL,NULL,0,NULL,NULL,NULL,'ann put you in #design. Post with send(to="#design").');
INSERT INTO "messages" VALUES(8,'m-4rqmk9nr89d8','a-57ph6ddba1cx','#design','message',1800000000.0,NULL,NULL,NULL,0,'call:5c712c9ef194476eb22cfb89faddfbd6:10',NULL,'r-0ztdy1jkg53h','Plural nouns?');
INSERT INTO "messages" VALUES(9,'m-aet1eegbjnps','a-b478peeqh5q3','ann','update',1800000000.0,'Fix the cart',NULL,NULL,0,NULL,'t-xp37tzvfabcn',NULL,'Claimed.');
INSERT INTO "messages" VALUES(10,'m-2cfmcf8j2c3v','a-b478peeqh5q3','ann','update',1800000000.0,'Fix the cart',NULL,NULL,0,NULL,'t-xp37tzvfabcn',NULL,'Found it.');
INSERT INTO "messages" VALUES(11,'m-cxvjjwtt7xyj','a-b478peeqh5q3','human','question',1800000000.0,NULL,NULL,NULL,0,'call:6fd8c2b53d9e4b9ba72c59b8dbf5b26e:8','t-xp37tzvfabcn',NULL,'Which database?
  1) SQLite
  2) PostgreSQL');
INSERT INTO "messages" VALUES(12,'m-1fzcb0c7hvam','crewline','ann','notice',1800000000.0,NULL,NULL,NULL,0,NULL,'t-myme58k82jby',NULL,'Work is on offer. To take it: task(action="claim", id="t-myme58k82jby").
t-myme58k82jby "Add discounts": queued; from cat
Notes to read with notes(topic): "style"
Crewline created, 0s ago:
> Finish the work that cat began. Its brief says what that is.
cat (a peer) parked, 0s ago:
> It handed the work over. Brief: b-xjbt7fdvjdp3.');
INSERT INTO "messages" VALUES(13,'m-7s188aj2zm0t','crewline','human','notice',1800000000.0,NULL,NULL,'warn',0,NULL,'t-jd66p3hf81f1',NULL,'t-jd66p3hf81f1 "me: Add three parts" waits for your review. See `crewline needs`.');
CREATE TABLE meters (key TEXT PRIMARY KEY, changed_at REAL NOT NULL, fields TEXT NOT NULL);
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
INSERT INTO "notes" VALUES('p-da43jekr6ns2','style','style','[]','ann',1800000000.0,'Prices are whole cents.');
INSERT INTO "notes" VALUES('r-8p1ncff39p0s','story','story','[]','human',1800000000.0,'Add three parts');
CREATE TABLE offers (
        task_id TEXT NOT NULL,
        agent_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        PRIMARY KEY (task_id, agent_id)
    ) WITHOUT ROWID;
INSERT INTO "offers" VALUES('t-myme58k82jby','a-57ph6ddba1cx',12);
INSERT INTO "offers" VALUES('t-myme58k82jby','a-mns3scjn89n5',0);
CREATE TABLE orders (id TEXT PRIMARY KEY, ordered TEXT NOT NULL);
INSERT INTO "orders" VALUES('w-cxdtj6mg1mnh','{"project_id": "p-da43jekr6ns2", "host": "command", "cwd": "/STORED-ROOT/project/.crewline/worktrees/run-8p1ncf-1-qa.check", "prompt": "", "purpose": "check:r-8p1ncff39p0s", "max_seconds": 1800, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null}');
CREATE TABLE outbox (
        device_id TEXT NOT NULL,
        number INTEGER NOT NULL,
        item TEXT NOT NULL,
        PRIMARY KEY (device_id, number)
    );
CREATE TABLE pairs (
        first_id TEXT NOT NULL,
        second_id TEXT NOT NULL,
        turns INTEGER NOT NULL,
        last_sender TEXT NOT NULL,
        by_minute TEXT NOT NULL,
        paused_for TEXT NOT NULL,
        PRIMARY KEY (first_id, second_id)
    ) WITHOUT ROWID;
INSERT INTO "pairs" VALUES('a-2n29a0re1dj6','a-57ph6ddba1cx',0,'','[[30000000, 1]]','');
INSERT INTO "pairs" VALUES('a-57ph6ddba1cx','a-b478peeqh5q3',0,'','[[30000000, 3]]','');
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
INSERT INTO "postings" VALUES('58f844414a23e0d25cd918e9bdfebd18',1800000000000002,'o-q7ectwhxsrd4',1,1800000000.0,'{"team_id":"58f844414a23e0d25cd918e9bdfebd18","number":1800000000000002,"id":"e-wp975qtrg5mp","kind":"lease","body":{},"at":1800000000.0,"key":"o-q7ectwhxsrd4","is_over":true,"refusal":null}');
CREATE TABLE projects (id TEXT PRIMARY KEY, anchor TEXT NOT NULL UNIQUE) WITHOUT ROWID;
INSERT INTO "projects" VALUES('p-da43jekr6ns2','/STORED-ROOT/project');
CREATE TABLE results (key TEXT PRIMARY KEY, value TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "results" VALUES('call:9f44e1a853604789842c51930af10196:1','{"key":"lease.ttl_seconds","value":3600,"source":"project","meaning":"How long a lease lasts"}',1800000000.0);
INSERT INTO "results" VALUES('o-cpxzf6nz34hm','null',1800000000.0);
INSERT INTO "results" VALUES('o-q7ectwhxsrd4','null',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:9','[{"name":"design","topic":"","members":{"bob":"digest","ann":"digest"},"paused":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:11','[{"topic":"style","text":"Prices are whole cents.","files":[],"author":"ann","at":1800000000.0}]',1800000000.0);
INSERT INTO "results" VALUES('o-568ag5p4pvmp','null',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:12','[{"task_id":"t-xp37tzvfabcn","tickets":[],"outlook":""},{"id":"t-xp37tzvfabcn","title":"Fix the cart","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:13','[{"task_id":"t-ar63ffn1cj0m","tickets":[],"outlook":""},{"id":"t-ar63ffn1cj0m","title":"Release","state":"blocked","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":["t-xp37tzvfabcn"],"blocked_by":["t-xp37tzvfabcn (queued)"],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:14','[{"task_id":"t-sdtwhfr1sktm","tickets":[],"outlook":""},{"id":"t-sdtwhfr1sktm","title":"Port the parser","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":true}]',1800000000.0);
INSERT INTO "results" VALUES('o-07mq7fknyw3q','null',1800000000.0);
INSERT INTO "results" VALUES('call:6fd8c2b53d9e4b9ba72c59b8dbf5b26e:6','[{"task_id":"t-xp37tzvfabcn","tickets":[],"outlook":""},{"id":"t-xp37tzvfabcn","title":"Fix the cart","state":"active","requester":"ann","assignee":"bob","holder":"bob","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[{"at":1800000000.0,"kind":"task","actor":"ann","what":"created","subject":"t-xp37tzvfabcn","text":"Totals ignore discounts."},{"at":1800000000.0,"kind":"task","actor":"bob","what":"claimed","subject":"t-xp37tzvfabcn","text":""}],"notes":["style"],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:6fd8c2b53d9e4b9ba72c59b8dbf5b26e:7','[{"task_id":"t-xp37tzvfabcn","tickets":[],"outlook":""},{"id":"t-xp37tzvfabcn","title":"Fix the cart","state":"active","requester":"ann","assignee":"bob","holder":"bob","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:15','[{"task_id":"t-2xb67360pn0f","tickets":[],"outlook":""},{"id":"t-2xb67360pn0f","title":"Add up","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('o-da5v4ehms0az','null',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:16','[{"task_id":"t-2xb67360pn0f","tickets":[],"outlook":""},{"id":"t-2xb67360pn0f","title":"Add up","state":"active","requester":"ann","assignee":"ann","holder":"ann","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[{"at":1800000000.0,"kind":"task","actor":"ann","what":"created","subject":"t-2xb67360pn0f","text":""},{"at":1800000000.0,"kind":"task","actor":"ann","what":"claimed","subject":"t-2xb67360pn0f","text":""}],"notes":["style"],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:5c712c9ef194476eb22cfb89faddfbd6:17','[{"task_id":"t-2xb67360pn0f","tickets":[],"outlook":""},{"id":"t-2xb67360pn0f","title":"Add up","state":"done","requester":"ann","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:a42bf683f5dd4a06aa12e8a9a94a6116:1','[{"name":"ann","rooms":"create","spawn":"off","talk":"inbox","tasks":"on"}]',1800000000.0);
INSERT INTO "results" VALUES('o-ydg31mg98ktp','null',1800000000.0);
INSERT INTO "results" VALUES('call:9fec83276fef4f95b57005f02420bdb5:4','"b-xjbt7fdvjdp3"',1800000000.0);
INSERT INTO "results" VALUES('call:b0bcf84421f54657a1bc267db6bd8e66:1','null',1800000000.0);
INSERT INTO "results" VALUES('call:c5968fc24e464b96b5615bb6823204ad:1','{"id":"r-8p1ncff39p0s","pipeline":"own","title":"Add three parts","state":"running","branch":"crewline/add-three-parts-8p1ncf","worktree":"/STORED-ROOT/project/.crewline/worktrees/run-8p1ncf","room":"#run-8p1ncf","created_at":1800000000.0,"spent":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0},"jobs":[{"stage":"qa","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null},{"stage":"me","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null}],"needs":[],"notes":[{"topic":"story","text":"Add three parts","files":[],"author":"human","at":1800000000.0}],"warnings":[],"version":"97acdaf536f07f5e","stages":{"qa":[],"me":["qa"]}}',1800000000.0);
CREATE TABLE rooms (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "rooms" VALUES('r-0ztdy1jkg53h','{"id":"r-0ztdy1jkg53h","project_id":"p-da43jekr6ns2","name":"design","topic":"","mode":"digest","latest":8,"posts":0,"is_paused":false,"members":{"a-b478peeqh5q3":{"mode":"digest","seen":0},"a-57ph6ddba1cx":{"mode":"digest","seen":0}},"is_shared":true}');
CREATE TABLE runs (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "runs" VALUES('r-8p1ncff39p0s','{"id":"r-8p1ncff39p0s","project_id":"p-da43jekr6ns2","checkout":"/STORED-ROOT/project","story":"Add three parts","pipeline":{"name":"own","description":"","stages":[{"id":"qa","persona":"","is_human":false,"prompt":"","after":[],"receives":[],"splits":false,"parallel":0,"pieces_from":"","checks":["true"],"has_operators_checks":true,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false},{"id":"me","persona":"","is_human":true,"prompt":"","after":["qa"],"receives":["qa"],"splits":false,"parallel":0,"pieces_from":"","checks":[],"has_operators_checks":false,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false}],"limits":{"minutes":null,"tokens":null,"dollars":null}},"personas":{},"branch":"crewline/add-three-parts-8p1ncf","base":"db4ad2a3eae0976a19a83238c296e7ebbf345474","created_at":1800000000.0,"changed_at":1800000000.0,"state":"running","jobs":[{"number":1,"stage_id":"qa","piece":null,"step":"done","task_id":"","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"db4ad2a3eae0976a19a83238c296e7ebbf345474","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","files":[],"left_out":[],"checks":[{"command":"true","commit":"db4ad2a3eae0976a19a83238c296e7ebbf345474","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","worker_id":"w-cxdtj6mg1mnh","passed":true,"ending":"exit code 0","output":""}],"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false},{"number":2,"stage_id":"me","piece":null,"step":"working","task_id":"t-jd66p3hf81f1","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"db4ad2a3eae0976a19a83238c296e7ebbf345474","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","files":[],"left_out":[],"checks":[],"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false}],"jobs_made":2,"decisions":[],"kept":[]}');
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
INSERT INTO "sessions" VALUES('link:5c712c9ef194476eb22cfb89faddfbd6','a-57ph6ddba1cx','generic',15796,3099.94,'idle',0,'{}');
INSERT INTO "sessions" VALUES('link:6fd8c2b53d9e4b9ba72c59b8dbf5b26e','a-b478peeqh5q3','generic',15796,3099.94,'idle',0,'{}');
INSERT INTO "sessions" VALUES('process:claude:15823:3105.48','a-mns3scjn89n5','claude',15823,3105.48,'working',1,'{"conversation": "conversation:claude:ff12bb50580f4208a5824114c3e44762"}');
CREATE TABLE shared (
        team_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (team_id, kind, key)
    );
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','lease','l-nczfrvzsx7dq','{"want":{"id":"l-nczfrvzsx7dq","shape":"folder","text":"docs","scope":"worktree","ttl":3600.0,"note":"Rewriting"},"holder":"a-b478peeqh5q3:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","expires_at":1798203747.2914276,"source":null}');
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','lease','l-r5wasmvgmjrm','{"want":{"id":"l-r5wasmvgmjrm","shape":"name","text":"db:staging","scope":"team","ttl":3600.0,"note":""},"holder":"a-57ph6ddba1cx:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","expires_at":1798203747.3008173,"source":null}');
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','room','#design','{"hall":{"name":"design","topic":"","mode":"digest","members":["a-b478peeqh5q3:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","a-57ph6ddba1cx:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917"]},"said":null}');
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','room','m-4rqmk9nr89d8','{"hall":null,"said":{"post":{"op":"post","room":"design","id":"m-4rqmk9nr89d8","kind":"message","text":"Plural nouns?","topic":null,"reply_to":null,"task_id":null,"at_idle":false,"calls":[]},"sender":"a-57ph6ddba1cx:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","at":1798200147.3372471,"place":0}}');
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','note','style','{"topic":"style","text":"Prices are whole cents.","files":[],"author":"ann","device":"706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","at":1798200147.3604777}');
INSERT INTO "shared" VALUES('58f844414a23e0d25cd918e9bdfebd18','task','t-sdtwhfr1sktm','{"task":{"id":"t-sdtwhfr1sktm","title":"Port the parser","requester_id":"a-57ph6ddba1cx:706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","assignee":"","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798200146.9316323,"changed_at":1798200147.3708494},"history":[{"at":1798200146.9316323,"device":"706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917","actor":"ann","move":"created","text":""}],"steps":1,"hands":["706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917"],"parcel":null,"parcel_due":0.0}');
CREATE TABLE task_briefs (
        task_id TEXT NOT NULL,
        brief_id TEXT NOT NULL,
        PRIMARY KEY (task_id, brief_id)
    ) WITHOUT ROWID;
INSERT INTO "task_briefs" VALUES('t-myme58k82jby','b-xjbt7fdvjdp3');
CREATE TABLE tasks (id TEXT PRIMARY KEY, changed_at REAL NOT NULL, fields TEXT NOT NULL);
INSERT INTO "tasks" VALUES('t-xp37tzvfabcn',1800000000.0,'{"id":"t-xp37tzvfabcn","project_id":"p-da43jekr6ns2","title":"Fix the cart","requester_id":"a-57ph6ddba1cx","assignee":"","state":"needs_input","holder_id":"a-b478peeqh5q3","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-ar63ffn1cj0m',1800000000.0,'{"id":"t-ar63ffn1cj0m","project_id":"p-da43jekr6ns2","title":"Release","requester_id":"a-57ph6ddba1cx","assignee":"","state":"blocked","holder_id":"","author_id":"","after":["t-xp37tzvfabcn"],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-sdtwhfr1sktm',1800000000.0,'{"id":"t-sdtwhfr1sktm","project_id":"p-da43jekr6ns2","title":"Port the parser","requester_id":"a-57ph6ddba1cx","assignee":"","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":true,"devices":[]}');
INSERT INTO "tasks" VALUES('t-2xb67360pn0f',1800000000.0,'{"id":"t-2xb67360pn0f","project_id":"p-da43jekr6ns2","title":"Add up","requester_id":"a-57ph6ddba1cx","assignee":"","state":"done","holder_id":"","author_id":"a-57ph6ddba1cx","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-myme58k82jby',1800000000.0,'{"id":"t-myme58k82jby","project_id":"p-da43jekr6ns2","title":"Add discounts","requester_id":"a-mns3scjn89n5","assignee":"","state":"queued","holder_id":"","author_id":"a-mns3scjn89n5","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"/STORED-ROOT/project","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-jd66p3hf81f1',1800000000.0,'{"id":"t-jd66p3hf81f1","project_id":"p-da43jekr6ns2","title":"me: Add three parts","requester_id":"human:p-da43jekr6ns2","assignee":"","state":"review","holder_id":"","author_id":"crewline","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
CREATE TABLE teams (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "teams" VALUES('58f844414a23e0d25cd918e9bdfebd18','{"id":"58f844414a23e0d25cd918e9bdfebd18","name":"crew","project_id":"p-da43jekr6ns2","relay":"ws://stored-relay.invalid","ring":"58f844414a23e0d25cd918e9bdfebd1800015f41521424864f3b66a99754ed0242e2382837dfee22fd40a42992ce0e5c4dea","epoch":0,"members":{"706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917":"desk","92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105":"laptop"},"cursor":8,"at":1798200147.3708494,"applied":{"706b7c1c998ed86b72a89d9fc3bdb11e4b7ff87165eda625a55489d8c5409917":1800000000000006,"92fa38b6266e4c039a4977f1955eb4e9eecf30976c1fb6edecb606bc74441105":1800000000000000},"needs_new_key":false,"relay_ahead":-1799853.0683677197}');
CREATE TABLE watches (
        agent_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        target TEXT NOT NULL,
        PRIMARY KEY (agent_id, kind, target)
    ) WITHOUT ROWID;
CREATE TABLE workers (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "workers" VALUES('w-cxdtj6mg1mnh','{"worker": {"id": "w-cxdtj6mg1mnh", "state": "ended", "started_at": 1800000000.0, "changed_at": 1800000000.0, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": ""}, "permissions": "edit", "read_to": [0, 114], "host_process": [15880, "b19b9d3c-15b9-4cc1-a2f7-c75236031fa6:310579"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": []}}');
CREATE INDEX bindings_by_agent ON bindings (agent_id);
CREATE INDEX messages_by_question ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_by_room ON messages (room_id, seq) WHERE room_id IS NOT NULL;
CREATE INDEX deliveries_by_state ON deliveries (recipient_id, state, seq);
CREATE INDEX deliveries_awaited ON deliveries (recipient_id) WHERE awaited;
CREATE INDEX briefs_unfinished ON briefs (is_over, changed_at);
CREATE INDEX postings_open ON postings (team_id, number) WHERE NOT is_over;
CREATE INDEX events_by_task ON events (subject, seq) WHERE kind = 'task';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',24);
COMMIT;
