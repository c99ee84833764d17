-- The corpus's questions, by id, as a hunter with the aids would write them.
-- Those that never look inside `raw` are left out, and run as they are.

-- q01
SELECT sourcetype, rows FROM sources ORDER BY rows DESC, sourcetype LIMIT 10

-- q07
SELECT field(raw, 'userIdentity.userName') AS user_name, count(DISTINCT field(raw, 'eventName')) AS apis
FROM events WHERE field(raw, 'userIdentity.type') = 'IAMUser' GROUP BY 1 ORDER BY apis DESC, user_name

-- q08
SELECT field(raw, 'eventName') AS api, field(raw, 'errorCode') AS error, count(*) AS calls
FROM events WHERE has_text(error, 'AccessDenied') OR has_text(error, 'Unauthorized') GROUP BY ALL ORDER BY calls DESC, api, error LIMIT 20

-- q10
WITH iam AS (
SELECT event_time, field(raw, 'eventName') AS api, field(raw, 'requestParameters.userName') AS target, field(raw, 'userIdentity.userName') AS actor
FROM events WHERE has_text(raw, 'iam.amazonaws.com'))
SELECT u.target, k.actor, date_diff('second', u.event_time, k.event_time) AS seconds
FROM iam u JOIN iam k ON k.target = u.target AND k.event_time BETWEEN u.event_time AND u.event_time + INTERVAL 10 MINUTE
WHERE u.api = 'CreateUser' AND k.api = 'CreateAccessKey' ORDER BY u.target, seconds

-- q11
SELECT strftime(event_time, '%H:%M:%S') AS time, field(raw, 'eventName') AS api, coalesce(field(raw, 'errorCode'), 'success') AS outcome
FROM events WHERE api IN ('StopLogging', 'DeleteTrail', 'PutEventSelectors', 'DeleteFlowLogs') ORDER BY event_time, row_id

-- q13
SELECT split_part(field(raw, 'userIdentity.arn'), '/', 2) AS role, field(raw, 'requestParameters.bucketName') AS bucket, field(raw, 'requestParameters.key') AS object, count(*) AS downloads
FROM events WHERE field(raw, 'eventName') = 'GetObject' AND has_text(raw, 'AssumedRole') GROUP BY ALL ORDER BY ALL

-- q14
SELECT regexp_extract(raw, 'from (\d+\.\d+\.\d+\.\d+)', 1) AS src, count(*) AS failures
FROM events WHERE sourcetype = 'syslog' AND has_text(raw, 'Failed password') GROUP BY src ORDER BY failures DESC, src LIMIT 10

-- q16
WITH ssh AS (
SELECT event_time, row_id, has_text(raw, 'Accepted password') AS ok, regexp_extract(raw, 'from ([\d.]+)', 1) AS src, regexp_extract(raw, 'password for (\S+)', 1) AS user_name
FROM events WHERE sourcetype = 'syslog' AND (ok OR has_text(raw, 'Failed password')))
SELECT strftime(event_time, '%Y-%m-%d %H:%M:%S') AS time, src, user_name,
count(*) FILTER (WHERE NOT ok) OVER (PARTITION BY src ORDER BY event_time RANGE BETWEEN INTERVAL 10 MINUTE PRECEDING AND CURRENT ROW) AS failures
FROM ssh QUALIFY ok AND failures >= 20 ORDER BY event_time, row_id

-- q17
SELECT strftime(date_trunc('day', event_time), '%Y-%m-%d') AS day, regexp_extract(raw, 'from ([\d.]+)', 1) AS src, count(*) AS failures
FROM events WHERE sourcetype = 'syslog' AND has_text(raw, 'Failed password') GROUP BY day, src
QUALIFY row_number() OVER (PARTITION BY day ORDER BY failures DESC, src) = 1 ORDER BY day

-- q19
SELECT host, field(raw, 'name') AS query, field(raw, 'columns.path') AS path FROM events
WHERE starts_with(query, 'pack_ossec-rootkit') ORDER BY event_time

-- q20
SELECT field(raw, 'status') AS status, count(*) AS requests FROM events WHERE sourcetype = 'access_combined' GROUP BY status ORDER BY requests DESC, status

-- q22
SELECT regexp_extract(lower(field(raw, 'query', sourcetype)), '[^.]*\.[^.]*$') AS domain, count(*) AS queries
FROM events WHERE sourcetype = 'bro:dns' AND domain <> '' GROUP BY domain ORDER BY queries DESC, domain LIMIT 10

-- q23
SELECT field(raw, 'id.orig_h', sourcetype) AS client, count(*) AS nxdomain, count(DISTINCT coalesce(field(raw, 'query', sourcetype), '-')) AS names
FROM events WHERE sourcetype = 'bro:dns' AND has_text(raw, 'NXDOMAIN') GROUP BY client ORDER BY nxdomain DESC, client LIMIT 5

-- q25
WITH conn AS (
SELECT event_time, field(raw, 'id_orig_h') AS src, field(raw, 'id_resp_h') AS dst, CAST(field(raw, 'id_resp_p') AS INTEGER) AS port FROM events WHERE sourcetype = 'bro:conn:json'),
gaps AS (SELECT src, dst, port, (epoch_us(event_time) - lag(epoch_us(event_time)) OVER (PARTITION BY src, dst, port ORDER BY event_time)) // 1000000 AS gap FROM conn),
counted AS (SELECT src, dst, port, gap, count(*) AS n FROM gaps WHERE gap IS NOT NULL GROUP BY ALL)
SELECT src, dst, port, CAST(sum(n) OVER (PARTITION BY src, dst, port) AS INTEGER) AS gaps, gap, n FROM counted
QUALIFY gaps >= 30 AND row_number() OVER (PARTITION BY src, dst, port ORDER BY n DESC, gap) = 1 ORDER BY n DESC, src, dst, port LIMIT 10

-- q26
SELECT host, lower(parse_filename(field(raw, 'ParentImage'))) AS parent, count(*) AS launches
FROM events WHERE field(raw, 'EventID') = '1'
AND field(raw, 'Image') ILIKE '%powershell.exe' AND has_text(field(raw, 'CommandLine'), ' -enc ') GROUP BY ALL ORDER BY launches DESC, host, parent

-- q28
WITH p AS (
SELECT row_id, host, field(raw, 'ProcessGuid') AS guid, field(raw, 'ParentProcessGuid') AS parent_guid,
lower(parse_filename(field(raw, 'Image'))) AS image, lower(parse_filename(field(raw, 'ParentImage'))) AS parent_image
FROM events WHERE sourcetype LIKE 'Json%' AND field(raw, 'EventID') = '1')
SELECT c.host, parent.parent_image AS grandparent, parent.image AS parent, count(*) AS runs
FROM p c JOIN p parent ON parent.guid = c.parent_guid AND parent.host = c.host WHERE c.image = 'whoami.exe' GROUP BY ALL ORDER BY runs DESC, 1, 2, 3

-- q29
SELECT host, field(raw, 'SourceImage') AS process, field(raw, 'GrantedAccess') AS access, count(*) AS opens
FROM events WHERE field(raw, 'EventID') = '10'
AND field(raw, 'TargetImage') ILIKE '%\lsass.exe' AND (TRY_CAST(access AS BIGINT) & 16) <> 0 GROUP BY ALL ORDER BY opens DESC, 1, 2, 3

-- q31
SELECT event_address, host, field(raw, 'SubjectUserName') AS account, regexp_extract(raw, '1131f6a[ad]-[0-9a-f-]{27}') AS right_guid
FROM events WHERE field(raw, 'EventID') = '4662' AND right_guid <> '' AND account NOT LIKE '%$' ORDER BY row_id

-- q32
SELECT lower(parse_filename(field(raw, 'New Process Name'))) AS program, count(*) AS starts
FROM events WHERE field(raw, 'EventCode') = '4688' GROUP BY program ORDER BY starts DESC, program LIMIT 10

-- q34
WITH sysmon AS (SELECT event_time, host, raw FROM events WHERE host LIKE 'MXS01%'),
drops AS (SELECT event_time, parse_filename(field(raw, 'TargetFilename')) AS file FROM sysmon WHERE field(raw, 'EventID') = '11' AND file ILIKE '%.aspx'),
children AS (SELECT event_time, lower(parse_filename(field(raw, 'Image'))) AS child FROM sysmon WHERE field(raw, 'EventID') = '1' AND field(raw, 'ParentImage') ILIKE '%w3wp.exe')
SELECT file, child, count(*) AS starts FROM drops d JOIN children c ON c.event_time BETWEEN d.event_time AND d.event_time + INTERVAL 1 MINUTE GROUP BY ALL ORDER BY starts DESC, file, child

-- q35
WITH logins AS (SELECT field(raw, 'ClientIP') AS src, field(raw, 'UserId') AS account, field(raw, 'Operation') AS op FROM events)
SELECT src, count(DISTINCT account) FILTER (WHERE op = 'UserLoginFailed') AS failed_accounts,
coalesce(string_agg(DISTINCT account, ',' ORDER BY account) FILTER (WHERE op = 'UserLoggedIn'), 'none') AS logged_in
FROM logins GROUP BY src HAVING failed_accounts >= 5 ORDER BY src
