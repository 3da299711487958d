-- Which replica is doing a piece of work, and until when. Losing one only lets the work be done twice.
CREATE UNLOGGED TABLE journal.claims (
    tenant text COLLATE "C" NOT NULL,
    name   text COLLATE "C" NOT NULL,       -- ids, and never users' text
    holder text NOT NULL,
    until  timestamptz NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- What an embedder made of each passage, for every replica of the index service. Backups leave it out.
CREATE TABLE journal.vectors (
    tenant  text COLLATE "C" NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    version bigint NOT NULL,                -- of the event that holds the text
    part    bigint NOT NULL,
    vector  bytea  NOT NULL,                -- ciphertext
    PRIMARY KEY (tenant, stream, version, part)
);
ALTER TABLE journal.vectors ALTER vector SET STORAGE EXTERNAL;

ALTER TABLE journal.claims ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE journal.vectors ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON journal.claims USING (tenant = current_setting('carnet.tenant', true));
CREATE POLICY own ON journal.vectors USING (tenant = current_setting('carnet.tenant', true));

-- Held by whoever stores or deletes a tenant's vectors, so that none is stored for a text that is being erased.
CREATE FUNCTION journal.lock_vectors(tenant text) RETURNS void LANGUAGE sql
    AS 'SELECT pg_advisory_xact_lock(1, hashtext(tenant))';

CREATE FUNCTION journal.erase_vectors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM journal.lock_vectors(NEW.tenant);
    DELETE FROM journal.vectors WHERE tenant = NEW.tenant AND stream = NEW.stream AND version = NEW.version;
    RETURN NULL;
END $$;

CREATE TRIGGER erase_vectors AFTER UPDATE OF payload ON journal.events
    FOR EACH ROW WHEN (NEW.payload IS NULL) EXECUTE FUNCTION journal.erase_vectors();
