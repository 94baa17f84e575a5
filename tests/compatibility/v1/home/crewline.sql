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
INSERT INTO "agents" VALUES('a-2esmrcnrhke3','p-pp37ftdpb9aw','cat','claude','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-8eeb9ac17970','p-pp37ftdpb9aw','human@laptop','person','/STORED-ROOT/laptop/project','',-1.044559478759765625e-02,'','','',0.0,'','[]','{}','c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b');
INSERT INTO "agents" VALUES('a-99bq2khr7xd6','p-pp37ftdpb9aw','ann','generic','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'qa','Keep the cart right','Testing totals',1800000000.0,'','[]','{"talk": "inbox"}','');
INSERT INTO "agents" VALUES('a-tgvg0nk2stsb','p-pp37ftdpb9aw','bob','generic','/STORED-ROOT/project','/STORED-ROOT/project',1800000000.0,'','','',0.0,'','[]','{}','');
INSERT INTO "agents" VALUES('a-y5j5wq345zt0','p-pp37ftdpb9aw','otter@laptop','generic','/STORED-ROOT/laptop/project','',1800000000.0,'','','',0.0,'','[]','{}','c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b');
CREATE TABLE approvals (
        project_id TEXT NOT NULL,
        path TEXT NOT NULL,
        digest TEXT NOT NULL,
        PRIMARY KEY (project_id, path, digest)
    ) WITHOUT ROWID;
INSERT INTO "approvals" VALUES('p-pp37ftdpb9aw','.crewline/tools/checks.py','82820121dd0131e7499b9f6b2b06eb7df0d30750d7c5a365392255204e286efe');
CREATE TABLE asks (
        seq INTEGER PRIMARY KEY,
        project_id TEXT NOT NULL,
        task_id TEXT,
        questions TEXT NOT NULL
    );
INSERT INTO "asks" VALUES(11,'p-pp37ftdpb9aw','t-phtfmnadje2w','[{"text": "Which database?", "options": ["SQLite", "PostgreSQL"], "multiple": false}]');
CREATE TABLE bindings (key TEXT PRIMARY KEY, agent_id TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('conversation:claude:1c2a5bb94cd540de8e109a6269044189','a-2esmrcnrhke3');
INSERT INTO "bindings" VALUES('process:claude:19653:3430.0','a-2esmrcnrhke3');
INSERT INTO "bindings" VALUES('link:462aab2c07084bcd92f8f977d75e90cc','a-99bq2khr7xd6');
INSERT INTO "bindings" VALUES('link:7df6588f0dc5420f9d5b77f64da5d4c4','a-tgvg0nk2stsb');
CREATE TABLE briefs (
        id TEXT PRIMARY KEY,
        project_id TEXT NOT NULL,
        is_over INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "briefs" VALUES('b-wngty6tr3n9j','p-pp37ftdpb9aw',0,1800000000.0,'{"id":"b-wngty6tr3n9j","project_id":"p-pp37ftdpb9aw","agent_id":"a-2esmrcnrhke3","agent":"cat","host":"claude","worktree":"/STORED-ROOT/project","reason":"it handed the work over","created_at":1800000000.0,"conversation":"conversation:claude:1c2a5bb94cd540de8e109a6269044189","journal":{"first_request":"Add discounts","requests":["Add discounts"],"interrupted":[],"outcome":"open","turns":[[1800000000.0,null]],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""},"session_notes":{"conversation":"conversation:claude:1c2a5bb94cd540de8e109a6269044189"},"in_hand":{"tasks":[],"leases":[],"questions":[],"mail":[]},"step":"ready","changed_at":1800000000.0,"is_driven":false,"title":"Add discounts","words":"Next: the tests.","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"7c068253cbd41890233a563bc725444b3d2e0b80","files":[{"path":"src/a.py","how":"modified","changed_at":1798200471.9026413,"old_path":""}],"commits":[],"more_files":0},"not_its_own":{"src/a.py":"it changed outside their turns"},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[]},"snapshot":{"commit":"6f240ab5df600d15b7dd695d9ee49f1c62272f84","base":"7c068253cbd41890233a563bc725444b3d2e0b80","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-wngty6tr3n9j.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-hmc87jebg493"],"waiting_ids":["t-hmc87jebg493"],"is_placed":false,"stand_in_id":"","own_host":"claude","purpose":"","resume_at":null,"needs_person":false,"is_watched":false,"is_for_team":false,"is_sent":false},"device":""}','# Brief b-wngty6tr3n9j: Add discounts

cat (claude) was working in /STORED-ROOT/project when it handed the work over, at 2027-01-15 08:00 UTC.

## The operator''s last request (not yet answered)
> Add discounts

## In cat''s own words
> Next: the tests.

## Uncommitted changes
- src/a.py: modified; not by cat (it changed outside their turns)

## Record
- Branch: main at 7c068253cbd4
- Snapshot: 6f240ab5df600d15b7dd695d9ee49f1c62272f84
');
INSERT INTO "briefs" VALUES('b-jbpqjmbgsg8e','p-pp37ftdpb9aw',0,1800000000.0,'{"id":"b-jbpqjmbgsg8e","project_id":"p-pp37ftdpb9aw","agent_id":"a-tgvg0nk2stsb","agent":"bob","host":"generic","worktree":"/STORED-ROOT/project","reason":"its session ended","created_at":1800000000.0,"conversation":"link:7df6588f0dc5420f9d5b77f64da5d4c4","journal":{"first_request":"","requests":[],"interrupted":[],"outcome":"answered","turns":[],"assumptions":[],"brief_id":"","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""},"session_notes":{},"in_hand":{"tasks":["t-phtfmnadje2w \"Fix the cart\""],"leases":[{"id":"l-j6m5xawyr2nj","holder_id":"a-tgvg0nk2stsb","resource":{"shape":"folder","text":"docs","project_id":"p-pp37ftdpb9aw","worktree":"/STORED-ROOT/project","ignores_case":false,"label":"docs/**"},"scope":"worktree","ttl":3600.0,"note":"Rewriting","expires_at":1800003600.0}],"questions":["m-60rtmjz6bh8q asked of human: \"Which database? 1) SQLite 2) PostgreSQL\""],"mail":["m-2sbpy9f75r0t from ann (a peer): \"It is.\""]},"step":"ready","changed_at":1800000000.0,"is_driven":false,"title":"","words":"","tokens":null,"window":null,"tokens_after":null,"transcript":"","findings":{"last_reply":"","last_steps":[],"failures":[],"references":[]},"survey":{"branch":"main","head":"7c068253cbd41890233a563bc725444b3d2e0b80","files":[{"path":".crewline/personas/dev.yml","how":"added","changed_at":1798200472.4468524,"old_path":""},{"path":".crewline/personas/product.yml","how":"added","changed_at":1798200472.4467134,"old_path":""},{"path":".crewline/personas/qa.yml","how":"added","changed_at":1798200472.4469762,"old_path":""},{"path":".crewline/personas/reviewer.yml","how":"added","changed_at":1798200472.4471312,"old_path":""},{"path":".crewline/pipelines/own.yml","how":"added","changed_at":1798200472.4761448,"old_path":""},{"path":".crewline/tools/checks.py","how":"added","changed_at":1798200472.447872,"old_path":""}],"commits":[],"more_files":0},"not_its_own":{},"narrative":{"progress":[],"decisions":[],"assumptions":[],"dead_ends":[],"next_step":[]},"snapshot":{"commit":"605a1b52a830085aa02e00094373c156d13feb72","base":"7c068253cbd41890233a563bc725444b3d2e0b80","branch":"main","bundle":"/STORED-ROOT/home/.crewline/snapshots/b-jbpqjmbgsg8e.bundle","left_out":[]},"warnings":[],"parked":{"task_ids":["t-phtfmnadje2w"],"waiting_ids":["t-phtfmnadje2w"],"is_placed":false,"stand_in_id":"","own_host":"generic","purpose":"","resume_at":null,"needs_person":false,"is_watched":false,"is_for_team":false,"is_sent":false},"device":""}','# Brief b-jbpqjmbgsg8e

bob (generic) was working in /STORED-ROOT/project when its session ended, at 2027-01-15 08:00 UTC.

## Tasks
- t-phtfmnadje2w "Fix the cart"

## Leases
- docs/**

## Open questions
- m-60rtmjz6bh8q asked of human: "Which database? 1) SQLite 2) PostgreSQL"

## Uncommitted changes
- .crewline/personas/dev.yml: added
- .crewline/personas/product.yml: added
- .crewline/personas/qa.yml: added
- .crewline/personas/reviewer.yml: added
- .crewline/pipelines/own.yml: added
- .crewline/tools/checks.py: added

## Mail that it read last
- m-2sbpy9f75r0t from ann (a peer): "It is."

## Record
- Branch: main at 7c068253cbd4
- Snapshot: 605a1b52a830085aa02e00094373c156d13feb72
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
INSERT INTO "deliveries" VALUES(1,'human:p-pp37ftdpb9aw','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(2,'a-99bq2khr7xd6','answered',1,0,1,'462aab2c07084bcd92f8f977d75e90cc',3,'',1800000000.0);
INSERT INTO "deliveries" VALUES(3,'a-tgvg0nk2stsb','read',1,0,1,'7df6588f0dc5420f9d5b77f64da5d4c4',3,'',1800000000.0);
INSERT INTO "deliveries" VALUES(4,'a-tgvg0nk2stsb','queued',1,0,0,NULL,NULL,'went offline without answering',1800000000.0);
INSERT INTO "deliveries" VALUES(5,'human:p-pp37ftdpb9aw','queued',1,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(6,'a-y5j5wq345zt0','relayed',0,0,0,NULL,NULL,'has it unread on laptop',1800000000.0);
INSERT INTO "deliveries" VALUES(7,'a-tgvg0nk2stsb','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(9,'a-99bq2khr7xd6','replaced',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(10,'a-99bq2khr7xd6','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(11,'human:p-pp37ftdpb9aw','queued',1,1,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(12,'a-99bq2khr7xd6','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(13,'human:p-pp37ftdpb9aw','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(14,'a-tgvg0nk2stsb','queued',0,0,0,NULL,NULL,'',1800000000.0);
INSERT INTO "deliveries" VALUES(15,'a-99bq2khr7xd6','queued',1,0,0,NULL,NULL,'',1800000000.0);
CREATE TABLE devices (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "devices" VALUES('c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b','{"id":"c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b","name":"laptop","trust":"act","pairing":"none","relays":[],"queued":1800000000000000,"received":0,"pulse":1800000000000004,"word":0,"seen_at":1800000000.0}');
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
INSERT INTO "events" VALUES(1,'p-pp37ftdpb9aw',1800000000.0,'agent','ann','came online','','generic');
INSERT INTO "events" VALUES(2,'p-pp37ftdpb9aw',1800000000.0,'agent','bob','came online','','generic');
INSERT INTO "events" VALUES(3,'p-pp37ftdpb9aw',1800000000.0,'lease','bob','leased','docs/**','');
INSERT INTO "events" VALUES(4,'p-pp37ftdpb9aw',1800000000.0,'room','ann','created','#design','');
INSERT INTO "events" VALUES(5,'p-pp37ftdpb9aw',1800000000.0,'room','ann','invited to','#design','bob');
INSERT INTO "events" VALUES(6,'p-pp37ftdpb9aw',1800000000.0,'note','ann','wrote','style','');
INSERT INTO "events" VALUES(7,'p-pp37ftdpb9aw',1800000000.0,'task','ann','created','t-phtfmnadje2w','Totals ignore discounts.');
INSERT INTO "events" VALUES(8,'p-pp37ftdpb9aw',1800000000.0,'task','ann','created','t-9g9v60h9yk3p','');
INSERT INTO "events" VALUES(9,'p-pp37ftdpb9aw',1800000000.0,'task','crewline','blocked','t-9g9v60h9yk3p','');
INSERT INTO "events" VALUES(10,'p-pp37ftdpb9aw',1800000000.0,'task','ann','created','t-8hgy5m9y3dn9','');
INSERT INTO "events" VALUES(11,'p-pp37ftdpb9aw',1800000000.0,'task','bob','claimed','t-phtfmnadje2w','');
INSERT INTO "events" VALUES(12,'p-pp37ftdpb9aw',1800000000.0,'task','bob','reported','t-phtfmnadje2w','Found it.');
INSERT INTO "events" VALUES(13,'p-pp37ftdpb9aw',1800000000.0,'task','bob','asked the operator','t-phtfmnadje2w','Which database?
  1) SQLite
  2) PostgreSQL');
INSERT INTO "events" VALUES(14,'p-pp37ftdpb9aw',1800000000.0,'task','ann','created','t-x8w7jssfnkbd','');
INSERT INTO "events" VALUES(15,'p-pp37ftdpb9aw',1800000000.0,'task','ann','claimed','t-x8w7jssfnkbd','');
INSERT INTO "events" VALUES(16,'p-pp37ftdpb9aw',1800000000.0,'task','ann','completed','t-x8w7jssfnkbd','Done.');
INSERT INTO "events" VALUES(17,'p-pp37ftdpb9aw',1800000000.0,'agent','cat','came online','','claude');
INSERT INTO "events" VALUES(18,'p-pp37ftdpb9aw',1800000000.0,'brief','cat','began a handoff','b-wngty6tr3n9j','it handed the work over');
INSERT INTO "events" VALUES(19,'p-pp37ftdpb9aw',1800000000.0,'task','crewline','created','t-hmc87jebg493','Finish the work that cat began. Its brief says what that is.');
INSERT INTO "events" VALUES(20,'p-pp37ftdpb9aw',1800000000.0,'task','cat','parked','t-hmc87jebg493','It handed the work over. Brief: b-wngty6tr3n9j.');
INSERT INTO "events" VALUES(21,'p-pp37ftdpb9aw',1800000000.0,'run','human','started','r-ywkjan1yz1bd','Add three parts');
INSERT INTO "events" VALUES(22,'p-pp37ftdpb9aw',1800000000.0,'run','crewline','had a check pass in','r-ywkjan1yz1bd','"true"');
INSERT INTO "events" VALUES(23,'p-pp37ftdpb9aw',1800000000.0,'task','crewline','created','t-rb0qh5vxwfsw','Accept r-ywkjan1yz1bd, or send it back.');
INSERT INTO "events" VALUES(24,'p-pp37ftdpb9aw',1800000000.0,'task','crewline','submitted','t-rb0qh5vxwfsw','No check was run here.
Read it: crewline runs pr r-ywkjan1yz1bd; git diff 7c068253cbd4 crewline/add-three-parts-ywkjan
qa: The check "true" passed on 7c068253cbd4.');
INSERT INTO "events" VALUES(25,'p-pp37ftdpb9aw',1800000000.0,'agent','ann','went offline','','');
INSERT INTO "events" VALUES(26,'p-pp37ftdpb9aw',1800000000.0,'brief','bob','began a handoff','b-jbpqjmbgsg8e','its session ended');
INSERT INTO "events" VALUES(27,'p-pp37ftdpb9aw',1800000000.0,'agent','bob','went offline','','');
INSERT INTO "events" VALUES(28,'p-pp37ftdpb9aw',1800000000.0,'agent','cat','went offline','','');
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('device.id','b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d');
INSERT INTO "facts" VALUES('device.number','1800000000000000');
INSERT INTO "facts" VALUES('settings.last_good','[device]
name = "desk"

[projects."/STORED-ROOT/project".lease]
ttl_seconds = 3600
');
CREATE TABLE job_groups (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "job_groups" VALUES('r-ywkjan1yz1bd','{"id":"r-ywkjan1yz1bd","budget":{"limits":{"minutes":null,"tokens":null,"dollars":null},"since":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0}},"paused_for":""}');
CREATE TABLE jobs (task_id TEXT PRIMARY KEY, fields TEXT NOT NULL);
CREATE TABLE journals (
        conversation TEXT PRIMARY KEY,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL
    );
INSERT INTO "journals" VALUES('conversation:claude:1c2a5bb94cd540de8e109a6269044189',1800000000.0,'{"first_request":"Add discounts","requests":["Add discounts"],"interrupted":[],"outcome":"stopped","turns":[[1800000000.0,null]],"assumptions":[],"brief_id":"b-wngty6tr3n9j","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""}');
INSERT INTO "journals" VALUES('link:7df6588f0dc5420f9d5b77f64da5d4c4',1800000000.0,'{"first_request":"","requests":[],"interrupted":[],"outcome":"parked","turns":[],"assumptions":[],"brief_id":"b-jbpqjmbgsg8e","is_fresh":false,"fresh_tokens":null,"unattended":0,"is_paused":false,"has_failed":false,"resumed_id":""}');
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
INSERT INTO "leases" VALUES('l-j6m5xawyr2nj','a-tgvg0nk2stsb','{"shape": "folder", "text": "docs", "project_id": "p-pp37ftdpb9aw", "worktree": "/STORED-ROOT/project", "ignores_case": false, "label": "docs/**"}','worktree',3600.0,'Rewriting',1800003600.0);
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
INSERT INTO "messages" VALUES(1,'m-b2g2c4ay2pqa','crewline','human','notice',1800000000.0,NULL,NULL,NULL,0,NULL,NULL,NULL,'laptop has joined team crew. `crewline team members` shows it.');
INSERT INTO "messages" VALUES(2,'m-ep478m7n1tbs','a-tgvg0nk2stsb','ann','question',1800000000.0,NULL,NULL,NULL,0,'call:7df6588f0dc5420f9d5b77f64da5d4c4:2',NULL,NULL,'Is the cart ready?');
INSERT INTO "messages" VALUES(3,'m-2sbpy9f75r0t','a-99bq2khr7xd6','bob','message',1800000000.0,NULL,'m-ep478m7n1tbs',NULL,0,'call:462aab2c07084bcd92f8f977d75e90cc:4',NULL,NULL,'It is.');
INSERT INTO "messages" VALUES(4,'m-14e3gx589yqv','a-99bq2khr7xd6','bob','question',1800000000.0,'ports',NULL,NULL,0,'call:462aab2c07084bcd92f8f977d75e90cc:5',NULL,NULL,'Which port?');
INSERT INTO "messages" VALUES(5,'m-y0tvr55b7y8t','a-99bq2khr7xd6','human','message',1800000000.0,NULL,NULL,'warn',0,'call:462aab2c07084bcd92f8f977d75e90cc:6',NULL,NULL,'Totals are ¤ 0 for an empty cart.');
INSERT INTO "messages" VALUES(6,'m-v5vwvp42fkgm','a-99bq2khr7xd6','otter@laptop','message',1800000000.0,NULL,NULL,NULL,0,'call:462aab2c07084bcd92f8f977d75e90cc:7',NULL,NULL,'Hello from the desk.');
INSERT INTO "messages" VALUES(7,'m-z27j5v8d8xpg','crewline','bob','notice',1800000000.0,NULL,NULL,NULL,0,NULL,NULL,NULL,'ann put you in #design. Post with send(to="#design").');
INSERT INTO "messages" VALUES(8,'m-rqps0gqcdawm','a-99bq2khr7xd6','#design','message',1800000000.0,NULL,NULL,NULL,0,'call:462aab2c07084bcd92f8f977d75e90cc:10',NULL,'r-p8kmvn019rhm','Plural nouns?');
INSERT INTO "messages" VALUES(9,'m-0y4v7n7fkab7','a-tgvg0nk2stsb','ann','update',1800000000.0,'Fix the cart',NULL,NULL,0,NULL,'t-phtfmnadje2w',NULL,'Claimed.');
INSERT INTO "messages" VALUES(10,'m-xeke522zqz2q','a-tgvg0nk2stsb','ann','update',1800000000.0,'Fix the cart',NULL,NULL,0,NULL,'t-phtfmnadje2w',NULL,'Found it.');
INSERT INTO "messages" VALUES(11,'m-60rtmjz6bh8q','a-tgvg0nk2stsb','human','question',1800000000.0,NULL,NULL,NULL,0,'call:7df6588f0dc5420f9d5b77f64da5d4c4:8','t-phtfmnadje2w',NULL,'Which database?
  1) SQLite
  2) PostgreSQL');
INSERT INTO "messages" VALUES(12,'m-cpx6pz0g99e1','crewline','ann','notice',1800000000.0,NULL,NULL,NULL,0,NULL,'t-hmc87jebg493',NULL,'Work is on offer. To take it: task(action="claim", id="t-hmc87jebg493").
t-hmc87jebg493 "Add discounts": queued; from cat
Notes to read with notes(topic): "style"
Crewline created, 0s ago:
> Finish the work that cat began. Its brief says what that is.
cat (a peer) parked, 0s ago:
> It handed the work over. Brief: b-wngty6tr3n9j.');
INSERT INTO "messages" VALUES(13,'m-f62ws3r8n685','crewline','human','notice',1800000000.0,NULL,NULL,'warn',0,NULL,'t-rb0qh5vxwfsw',NULL,'t-rb0qh5vxwfsw "me: Add three parts" waits for your review. See `crewline needs`.');
INSERT INTO "messages" VALUES(14,'m-g5mg6d2c80mx','crewline','bob','notice',1800000000.0,'ann offline',NULL,NULL,0,NULL,NULL,NULL,'ann went offline. Mail for it will wait.');
INSERT INTO "messages" VALUES(15,'m-5rkj1gnts79r','crewline','ann','notice',1800000000.0,NULL,NULL,NULL,0,NULL,NULL,NULL,'bob went offline without answering: question m-14e3gx589yqv.');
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
INSERT INTO "notes" VALUES('p-pp37ftdpb9aw','style','style','[]','ann',1800000000.0,'Prices are whole cents.');
INSERT INTO "notes" VALUES('r-ywkjan1yz1bd','story','story','[]','human',1800000000.0,'Add three parts');
CREATE TABLE offers (
        task_id TEXT NOT NULL,
        agent_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        PRIMARY KEY (task_id, agent_id)
    ) WITHOUT ROWID;
INSERT INTO "offers" VALUES('t-hmc87jebg493','a-2esmrcnrhke3',0);
INSERT INTO "offers" VALUES('t-hmc87jebg493','a-99bq2khr7xd6',12);
CREATE TABLE orders (id TEXT PRIMARY KEY, ordered TEXT NOT NULL);
INSERT INTO "orders" VALUES('w-ny596z98c30q','{"project_id": "p-pp37ftdpb9aw", "host": "command", "cwd": "/STORED-ROOT/project/.crewline/worktrees/run-ywkjan-1-qa.check", "prompt": "", "purpose": "check:r-ywkjan1yz1bd", "max_seconds": 1800, "command": "true", "agent_id": "", "model": "", "permissions": "", "commands": [], "max_dollars": null}');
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
INSERT INTO "pairs" VALUES('a-99bq2khr7xd6','a-tgvg0nk2stsb',0,'','[[30000000, 3]]','');
INSERT INTO "pairs" VALUES('a-99bq2khr7xd6','a-y5j5wq345zt0',0,'','[[30000000, 1]]','');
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
INSERT INTO "postings" VALUES('cde44a4beb79b957639ae410bb3b5ae1',1800000000000002,'o-g7rgdd6ghk09',1,1800000000.0,'{"team_id":"cde44a4beb79b957639ae410bb3b5ae1","number":1800000000000002,"id":"e-0j621kwkgshy","kind":"lease","body":{},"at":1800000000.0,"key":"o-g7rgdd6ghk09","is_over":true,"refusal":null}');
CREATE TABLE projects (id TEXT PRIMARY KEY, anchor TEXT NOT NULL UNIQUE) WITHOUT ROWID;
INSERT INTO "projects" VALUES('p-pp37ftdpb9aw','/STORED-ROOT/project');
CREATE TABLE results (key TEXT PRIMARY KEY, value TEXT NOT NULL, at REAL NOT NULL);
INSERT INTO "results" VALUES('call:767cbfc1680d46b6bff18688eb04492e:1','{"key":"lease.ttl_seconds","value":3600,"source":"project","meaning":"How long a lease lasts"}',1800000000.0);
INSERT INTO "results" VALUES('o-4mca16ptvmh8','null',1800000000.0);
INSERT INTO "results" VALUES('o-g7rgdd6ghk09','null',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:9','[{"name":"design","topic":"","members":{"bob":"digest","ann":"digest"},"paused":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:11','[{"topic":"style","text":"Prices are whole cents.","files":[],"author":"ann","at":1800000000.0}]',1800000000.0);
INSERT INTO "results" VALUES('o-px2hwp14kqps','null',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:12','[{"task_id":"t-phtfmnadje2w","tickets":[],"outlook":""},{"id":"t-phtfmnadje2w","title":"Fix the cart","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:13','[{"task_id":"t-9g9v60h9yk3p","tickets":[],"outlook":""},{"id":"t-9g9v60h9yk3p","title":"Release","state":"blocked","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":["t-phtfmnadje2w"],"blocked_by":["t-phtfmnadje2w (queued)"],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:14','[{"task_id":"t-8hgy5m9y3dn9","tickets":[],"outlook":""},{"id":"t-8hgy5m9y3dn9","title":"Port the parser","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":true}]',1800000000.0);
INSERT INTO "results" VALUES('o-r2krfzxt0980','null',1800000000.0);
INSERT INTO "results" VALUES('call:7df6588f0dc5420f9d5b77f64da5d4c4:6','[{"task_id":"t-phtfmnadje2w","tickets":[],"outlook":""},{"id":"t-phtfmnadje2w","title":"Fix the cart","state":"active","requester":"ann","assignee":"bob","holder":"bob","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[{"at":1800000000.0,"kind":"task","actor":"ann","what":"created","subject":"t-phtfmnadje2w","text":"Totals ignore discounts."},{"at":1800000000.0,"kind":"task","actor":"bob","what":"claimed","subject":"t-phtfmnadje2w","text":""}],"notes":["style"],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:7df6588f0dc5420f9d5b77f64da5d4c4:7','[{"task_id":"t-phtfmnadje2w","tickets":[],"outlook":""},{"id":"t-phtfmnadje2w","title":"Fix the cart","state":"active","requester":"ann","assignee":"bob","holder":"bob","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('o-hnpfcf4n31a9','null',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:15','[{"task_id":"t-x8w7jssfnkbd","tickets":[],"outlook":""},{"id":"t-x8w7jssfnkbd","title":"Add up","state":"queued","requester":"ann","assignee":null,"holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"Any agent may claim it; nobody is woken for it.","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:16','[{"task_id":"t-x8w7jssfnkbd","tickets":[],"outlook":""},{"id":"t-x8w7jssfnkbd","title":"Add up","state":"active","requester":"ann","assignee":"ann","holder":"ann","worktree":"/STORED-ROOT/project","after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[{"at":1800000000.0,"kind":"task","actor":"ann","what":"created","subject":"t-x8w7jssfnkbd","text":""},{"at":1800000000.0,"kind":"task","actor":"ann","what":"claimed","subject":"t-x8w7jssfnkbd","text":""}],"notes":["style"],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('call:462aab2c07084bcd92f8f977d75e90cc:17','[{"task_id":"t-x8w7jssfnkbd","tickets":[],"outlook":""},{"id":"t-x8w7jssfnkbd","title":"Add up","state":"done","requester":"ann","assignee":"ann","holder":null,"worktree":null,"after":[],"blocked_by":[],"criteria":[],"files":[],"needs_review":false,"created_at":1800000000.0,"changed_at":1800000000.0,"history":[],"notes":[],"briefs":[],"outlook":"","shared":false}]',1800000000.0);
INSERT INTO "results" VALUES('o-k016hvqz1fcp','null',1800000000.0);
INSERT INTO "results" VALUES('call:ba6cca9f3f664e908470488988447759:1','[{"name":"ann","rooms":"create","spawn":"off","talk":"inbox","tasks":"on"}]',1800000000.0);
INSERT INTO "results" VALUES('call:8cc2c4b70fa84672850eac8ee0b5a31d:4','"b-wngty6tr3n9j"',1800000000.0);
INSERT INTO "results" VALUES('call:1bb90bbd2d5f4f6bb2fbc5aba01d1fcf:1','null',1800000000.0);
INSERT INTO "results" VALUES('call:37ef8279e7f342b4aeab40aa0d58a299:1','{"id":"r-ywkjan1yz1bd","pipeline":"own","title":"Add three parts","state":"running","branch":"crewline/add-three-parts-ywkjan","worktree":"/STORED-ROOT/project/.crewline/worktrees/run-ywkjan","room":"#run-ywkjan","created_at":1800000000.0,"spent":{"seconds":0.0,"tokens":0,"dollars":0.0,"unpriced_tokens":0},"jobs":[{"stage":"qa","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null},{"stage":"me","piece":null,"state":"waiting","detail":"","task_id":null,"agent":null,"rounds":0,"checks":{},"number":null}],"needs":[],"notes":[{"topic":"story","text":"Add three parts","files":[],"author":"human","at":1800000000.0}],"warnings":[],"version":"97acdaf536f07f5e","stages":{"qa":[],"me":["qa"]}}',1800000000.0);
CREATE TABLE rooms (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "rooms" VALUES('r-p8kmvn019rhm','{"id":"r-p8kmvn019rhm","project_id":"p-pp37ftdpb9aw","name":"design","topic":"","mode":"digest","latest":8,"posts":0,"is_paused":false,"members":{"a-tgvg0nk2stsb":{"mode":"digest","seen":0},"a-99bq2khr7xd6":{"mode":"digest","seen":0}},"is_shared":true}');
CREATE TABLE runs (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "runs" VALUES('r-ywkjan1yz1bd','{"id":"r-ywkjan1yz1bd","project_id":"p-pp37ftdpb9aw","checkout":"/STORED-ROOT/project","story":"Add three parts","pipeline":{"name":"own","description":"","stages":[{"id":"qa","persona":"","is_human":false,"prompt":"","after":[],"receives":[],"splits":false,"parallel":0,"pieces_from":"","checks":["true"],"has_operators_checks":true,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false},{"id":"me","persona":"","is_human":true,"prompt":"","after":["qa"],"receives":["qa"],"splits":false,"parallel":0,"pieces_from":"","checks":[],"has_operators_checks":false,"check_minutes":30.0,"send_back":[],"max_rounds":3,"tier":"normal","limits":{"minutes":null,"tokens":null,"dollars":null},"holds_on_questions":false}],"limits":{"minutes":null,"tokens":null,"dollars":null}},"personas":{},"branch":"crewline/add-three-parts-ywkjan","base":"7c068253cbd41890233a563bc725444b3d2e0b80","created_at":1800000000.0,"changed_at":1800000000.0,"state":"running","jobs":[{"number":1,"stage_id":"qa","piece":null,"step":"done","task_id":"","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"7c068253cbd41890233a563bc725444b3d2e0b80","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","files":[],"left_out":[],"checks":[{"command":"true","commit":"7c068253cbd41890233a563bc725444b3d2e0b80","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","worker_id":"w-ny596z98c30q","passed":true,"ending":"exit code 0","output":""}],"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false},{"number":2,"stage_id":"me","piece":null,"step":"working","task_id":"t-rb0qh5vxwfsw","feedback":[],"is_overtaken":false,"author":"","result":"","criteria":[],"questions":[],"pieces":[],"commit":"7c068253cbd41890233a563bc725444b3d2e0b80","tree":"02306e29f7e15bdc784bcd613a87bd8bdfa61528","files":[],"left_out":[],"checks":[],"rounds":[],"conflict":null,"resolved":[],"hold":"","held_round":null,"is_skipped":false}],"jobs_made":2,"decisions":[],"kept":[]}');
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
CREATE TABLE shared (
        team_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (team_id, kind, key)
    );
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','lease','l-j6m5xawyr2nj','{"want":{"id":"l-j6m5xawyr2nj","shape":"folder","text":"docs","scope":"worktree","ttl":3600.0,"note":"Rewriting"},"holder":"a-tgvg0nk2stsb:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","expires_at":1798204071.780621,"source":null}');
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','lease','l-0ds0rddj4a1v','{"want":{"id":"l-0ds0rddj4a1v","shape":"name","text":"db:staging","scope":"team","ttl":3600.0,"note":""},"holder":"a-99bq2khr7xd6:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","expires_at":1798204071.7951953,"source":null}');
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','room','#design','{"hall":{"name":"design","topic":"","mode":"digest","members":["a-tgvg0nk2stsb:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","a-99bq2khr7xd6:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d"]},"said":null}');
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','room','m-rqps0gqcdawm','{"hall":null,"said":{"post":{"op":"post","room":"design","id":"m-rqps0gqcdawm","kind":"message","text":"Plural nouns?","topic":null,"reply_to":null,"task_id":null,"at_idle":false,"calls":[]},"sender":"a-99bq2khr7xd6:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","at":1798200471.8529685,"place":0}}');
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','note','style','{"topic":"style","text":"Prices are whole cents.","files":[],"author":"ann","device":"b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","at":1798200471.876346}');
INSERT INTO "shared" VALUES('cde44a4beb79b957639ae410bb3b5ae1','task','t-8hgy5m9y3dn9','{"task":{"id":"t-8hgy5m9y3dn9","title":"Port the parser","requester_id":"a-99bq2khr7xd6:b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","assignee":"","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"created_at":1798200471.3077533,"changed_at":1798200471.8871002},"history":[{"at":1798200471.3077533,"device":"b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d","actor":"ann","move":"created","text":""}],"steps":1,"hands":["b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d"],"parcel":null,"parcel_due":0.0}');
CREATE TABLE task_briefs (
        task_id TEXT NOT NULL,
        brief_id TEXT NOT NULL,
        PRIMARY KEY (task_id, brief_id)
    ) WITHOUT ROWID;
INSERT INTO "task_briefs" VALUES('t-hmc87jebg493','b-wngty6tr3n9j');
INSERT INTO "task_briefs" VALUES('t-phtfmnadje2w','b-jbpqjmbgsg8e');
CREATE TABLE tasks (id TEXT PRIMARY KEY, changed_at REAL NOT NULL, fields TEXT NOT NULL);
INSERT INTO "tasks" VALUES('t-phtfmnadje2w',1800000000.0,'{"id":"t-phtfmnadje2w","project_id":"p-pp37ftdpb9aw","title":"Fix the cart","requester_id":"a-99bq2khr7xd6","assignee":"","state":"needs_input","holder_id":"a-tgvg0nk2stsb","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-9g9v60h9yk3p',1800000000.0,'{"id":"t-9g9v60h9yk3p","project_id":"p-pp37ftdpb9aw","title":"Release","requester_id":"a-99bq2khr7xd6","assignee":"","state":"blocked","holder_id":"","author_id":"","after":["t-phtfmnadje2w"],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-8hgy5m9y3dn9',1800000000.0,'{"id":"t-8hgy5m9y3dn9","project_id":"p-pp37ftdpb9aw","title":"Port the parser","requester_id":"a-99bq2khr7xd6","assignee":"","state":"queued","holder_id":"","author_id":"","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":true,"devices":[]}');
INSERT INTO "tasks" VALUES('t-x8w7jssfnkbd',1800000000.0,'{"id":"t-x8w7jssfnkbd","project_id":"p-pp37ftdpb9aw","title":"Add up","requester_id":"a-99bq2khr7xd6","assignee":"","state":"done","holder_id":"","author_id":"a-99bq2khr7xd6","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-hmc87jebg493',1800000000.0,'{"id":"t-hmc87jebg493","project_id":"p-pp37ftdpb9aw","title":"Add discounts","requester_id":"a-2esmrcnrhke3","assignee":"","state":"queued","holder_id":"","author_id":"a-2esmrcnrhke3","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"/STORED-ROOT/project","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
INSERT INTO "tasks" VALUES('t-rb0qh5vxwfsw',1800000000.0,'{"id":"t-rb0qh5vxwfsw","project_id":"p-pp37ftdpb9aw","title":"me: Add three parts","requester_id":"human:p-pp37ftdpb9aw","assignee":"","state":"review","holder_id":"","author_id":"crewline","after":[],"criteria":[],"files":[],"needs_review":false,"worktree":"","created_at":1800000000.0,"changed_at":1800000000.0,"is_shared":false,"devices":[]}');
CREATE TABLE teams (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "teams" VALUES('cde44a4beb79b957639ae410bb3b5ae1','{"id":"cde44a4beb79b957639ae410bb3b5ae1","name":"crew","project_id":"p-pp37ftdpb9aw","relay":"ws://stored-relay.invalid","ring":"cde44a4beb79b957639ae410bb3b5ae1000127839ace9f9b03f772e527113718b1aa64e0c0bd9ec68937176d036fc3947ec3","epoch":0,"members":{"b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d":"desk","c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b":"laptop"},"cursor":8,"at":1798200471.8871002,"applied":{"b4b5d6c70e9bba0b05c7d6f6976c1a9f1a73839cb6792edbc6c79de99d6ee47d":1800000000000006,"c321826b0c3c8097780cfd0496e13259a920fd4e90d323a2c10b869a05ee1f6b":1800000000000000},"needs_new_key":false,"relay_ahead":-1799528.6922466755}');
CREATE TABLE watches (
        agent_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        target TEXT NOT NULL,
        PRIMARY KEY (agent_id, kind, target)
    ) WITHOUT ROWID;
CREATE TABLE workers (id TEXT PRIMARY KEY, fields TEXT NOT NULL);
INSERT INTO "workers" VALUES('w-ny596z98c30q','{"worker": {"id": "w-ny596z98c30q", "state": "ended", "started_at": 1800000000.0, "changed_at": 1800000000.0, "turns": 0, "cause": "It exited with code 0.", "resets_at": null, "input_tokens": 0, "output_tokens": 0, "dollars": null, "exit_code": 0, "cached_tokens": 0, "stuck": ""}, "permissions": "edit", "read_to": [0, 114], "host_process": [19710, "b19b9d3c-15b9-4cc1-a2f7-c75236031fa6:343081"], "outbox": [], "instructions": 1, "held": [], "is_in_turn": false, "has_hit_limit": false, "has_session": false, "stop_cause": "", "wishes": {}, "memory": {}, "trail": {"lines": [], "count": 0, "speech": "", "open": {}, "recent": []}}');
CREATE INDEX bindings_by_agent ON bindings (agent_id);
CREATE INDEX messages_by_question ON messages (reply_to) WHERE reply_to IS NOT NULL;
CREATE INDEX messages_by_room ON messages (room_id, seq) WHERE room_id IS NOT NULL;
CREATE INDEX deliveries_by_state ON deliveries (recipient_id, state, seq);
CREATE INDEX deliveries_awaited ON deliveries (recipient_id) WHERE awaited;
CREATE INDEX briefs_unfinished ON briefs (is_over, changed_at);
CREATE INDEX postings_open ON postings (team_id, number) WHERE NOT is_over;
CREATE INDEX events_by_task ON events (subject, seq) WHERE kind = 'task';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',28);
COMMIT;
