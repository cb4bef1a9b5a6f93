/*
 * The protocol of the coherent strategy, for one key.
 *
 * The claim is in check(): no read returns a version older than the one that the
 * origin had when the read arrived. Each write then takes effect at its commit,
 * so reads and writes are linearizable, whether or not the writer survives.
 *
 * Every inline is named after the Go function or Lua script that it stands for.
 * An atomic block is one script, or one section under a mutex. Any time may pass
 * between two blocks, which covers slow links, lost replies and paused processes.
 *
 * To check it:          spin -DVALUES_FAIL -DPROMOTION -run -E coherent.pml
 * To remove a step:     spin -DWITHOUT=Hold -run -E coherent.pml
 * To see what happens:  spin -DWITHOUT=Hold -t -p coherent.pml
 */

/* The scenario. model_test.go lists those that are checked. */

#ifndef READERS
#define READERS 1       /* instances that fetch; the reads of the first are checked */
#endif
#ifndef WRITERS
#define WRITERS 1       /* instances that write, once each */
#endif
#ifndef VALUES_FAIL
#define VALUES_FAIL 0   /* the server that has the key is replaced, once */
#endif
#ifndef LOG_FAILS
#define LOG_FAILS 0     /* so is the server that has the log; with both, they are one server */
#endif
#ifndef PROMOTION
#define PROMOTION 0     /* it is a failover, so the old master goes on answering for a while */
#endif
#ifndef STALLS
#define STALLS 0        /* a writer may lose its hold in mid-commit, against the assumptions */
#endif
#ifndef STEADY
#define STEADY 0        /* no clock falls behind */
#endif
#ifndef WITHOUT
#define WITHOUT Nothing
#endif

mtype = {
  Nothing, Hold, HoldPerWriter, Linger, FillLease, ForgetFetch, Confirmations, ReadLease, CountFromAsking,
  DriftAllowance, CatchUp, Epoch, Quiet, LongerQuiet, ServerName, ValuesSettle, LogSettles, ForgetWhenSettled,
  Renewal, SecondLook, AwaitStragglers, AnnounceAgain
};
#define with(safeguard) (WITHOUT != safeguard)

/* Time passes in ticks. A timer counts down to zero and stays there. */

#ifndef LEASE
#define LEASE 4
#endif
#define RENEW_EVERY ((LEASE + 3) / 4)
#ifndef DRIFT
#define DRIFT 1         /* ticks that one clock may lose against the others; the code allows a twentieth of a lease */
#endif
#define countDown(timer) timer = (timer > 0 -> timer - 1 : 0)

/* The origin. */

#define NONE 0
byte origin = 1;        /* the committed version */
byte acknowledged = 1;  /* the latest version whose write has returned; only STALLS keeps it */
#if STALLS
#define DUE acknowledged
#else
#define DUE origin
#endif

/* Redis. Everything exists once on the old server and once on its replacement. */

#define OLD 0
#define NEW 1
bool replaced;
byte age;               /* ticks since the replacement, up to 1.5 leases */
#define oldAnswers(fails) (!(fails && replaced) || (PROMOTION && age < LEASE / 2))
#define settling(server) (server == NEW && age < LEASE)

typedef Server {
  byte value;
  byte fillLease;           /* 1 + the reader that has it, or 0 */
  byte holds;               /* a bit for each writer */
  byte notices[READERS];    /* a bit for each writer whose notice the reader has yet to apply */
  byte readLease[READERS]   /* timers */
}
Server redis[2];

/* The instances. */

typedef Reader {
  byte copy;                /* local memory */
  byte lease, asked;        /* timers: the read lease, and the one that is being asked for */
  bool epoch;               /* named after the log's server */
  byte missed;              /* the notices in the reply to a renewal */
  bool logSettling;
  bool fetchOpen;           /* a fetch is under way, and no notice has overtaken it */
  byte fetchDue;            /* the least that the fetch's readers may be given */
  byte fetched;
  bool awaitsMail
}
Reader reader[READERS];

typedef Writer {
  bool committing;          /* the commit has been sent, and has yet to take effect */
  byte version;             /* what it committed; only STALLS keeps it */
  bool heldOn;              /* the server of the last hold.lua */
  byte renewIn;             /* a timer */
  bool epoch;               /* of its notice */
  byte waitFor[READERS]     /* timers: the read leases that have not confirmed */
}
Writer writer[WRITERS];

#define EARLIER 4       /* in a reply, a notice whose writer has since logged another */

hidden byte i, j;
#define each(n, count) for (n : 0 .. count - 1)

inline check(found, least) { assert(found == NONE || found >= least) }

/* For half a lease after a promotion, each command may reach either master. */
inline reach(server, fails) {
  if
  :: oldAnswers(fails) -> server = OLD
  :: fails && replaced -> server = NEW
  fi
}

/* ---- Reading ---- */

#define me reader[id]

/* coherent.get: a read uses the local copy, or joins the fetch that is under way. */
inline get(due) {
  check(me.copy, due);
  if :: me.fetchOpen && due > me.fetchDue -> me.fetchDue = due :: else fi
}

/* localMemory.Forget */
inline forget() {
  me.copy = NONE;
  me.fetchOpen = me.fetchOpen && !with(ForgetFetch)
}

/* Log.apply, and the confirmation that follows it. */
inline apply(applied) {
  forget();
  each(i, WRITERS) {
    if :: writer[i].epoch == me.epoch && (applied & (1 << i)) -> writer[i].waitFor[id] = 0 :: else fi
  }
  redis[me.epoch].notices[id] = redis[me.epoch].notices[id] & ~applied;
  me.missed = me.missed & ~(applied | EARLIER)
}

/* Reads arrive at any time. So do notices over pub/sub, or they never do. */
proctype Events(byte id) {
  do
  :: d_step { me.lease > 0 || !with(ReadLease) -> get(DUE) }
  :: d_step { redis[me.epoch].notices[id] & 1 -> apply(1) }
  :: d_step { redis[me.epoch].notices[id] & 2 -> apply(2) }
  od
}

/* Log.renew */
proctype Renew(byte id) {
  bool server, wasSettling;
  byte dueWhenAsked;
  do
  :: atomic { /* renew.lua. Had the request been slow, the lease would only be shorter. */
       me.asked = LEASE - (with(DriftAllowance) -> DRIFT : 0);
       dueWhenAsked = DUE;
       reach(server, LOG_FAILS);
       redis[server].readLease[id] = LEASE;
       me.missed = (with(CatchUp) -> redis[server].notices[id] : 0);
       wasSettling = settling(server) && with(LogSettles)
     }

     d_step { /* applyRenewal */
       if
       :: server != me.epoch && with(Epoch) -> me.lease = 0; forget(); me.epoch = server
       :: else
       fi;
       if :: me.missed -> apply(me.missed) :: else fi;
       if :: me.logSettling && !wasSettling && with(ForgetWhenSettled) -> forget() :: else fi;
       me.logSettling = wasSettling;
       if
       :: wasSettling
       :: else ->
          me.lease = (with(CountFromAsking) -> me.asked : LEASE - DRIFT);
          get(dueWhenAsked) /* A read that found no lease has waited for this renewal. */
       fi;
       me.asked = 0; server = OLD; wasSettling = false; dueWhenAsked = 0
     }
  od
}

/* localMemory.keep, and the answer to the readers who joined the fetch. */
inline land() {
  check(me.fetched, me.fetchDue);
  if :: me.fetchOpen -> me.copy = me.fetched :: else fi;
  me.fetchOpen = false; me.fetchDue = 0; me.fetched = NONE
}

/*
 * coherent.fetcher and leases.resolve. A fetch may begin at any time, as a refresh
 * does. One that finds the key held, or the server settling, keeps nothing and
 * answers with a load that begins after its readers arrived, so it needs no steps here.
 */
#define mayFill (!redis[server].holds && !(settling(server) && with(ValuesSettle)))

proctype Fetch(byte id) {
  bool server;
  do
  :: atomic { /* look.lua finds a value. */
       reach(server, VALUES_FAIL);
       if
       :: redis[server].value != NONE ->
          me.fetched = redis[server].value;
          me.fetchOpen = true;
          land()
       :: else
       fi;
       server = OLD
     }

  :: atomic { /* look.lua finds another's fill lease, and the fetch waits for that load. */
       READERS > 1 -> reach(server, VALUES_FAIL);
       me.awaitsMail = mayFill && redis[server].fillLease == 1 + (1 - id);
       me.fetchOpen = me.awaitsMail;
       server = OLD;
       !me.awaitsMail -> land()
     }

  :: atomic { /* look.lua grants the fill lease. Any other has run out. */
       reach(server, VALUES_FAIL);
       if :: mayFill -> redis[server].fillLease = 1 + id; me.fetchOpen = true; server = OLD :: else -> goto refused fi
     }
     me.fetched = origin; /* core.load */
     atomic { /* fill.lua */
       reach(server, VALUES_FAIL);
       if
       :: redis[server].fillLease == 1 + id || !with(FillLease) ->
          redis[server].fillLease = 0;
          redis[server].value = me.fetched
       :: else
       fi;
       each(i, READERS) { /* Those who saw the lease alive get the result, even if it was revoked. */
         if
         :: reader[i].awaitsMail -> reader[i].awaitsMail = false; reader[i].fetched = me.fetched
         :: else
         fi
       }
       land();
refused: server = OLD
     }
  od
}

/* ---- Writing ---- */

#undef me
#define me writer[id]
#define myBit (1 << id)
#define quietEnds (PROMOTION && with(LongerQuiet) -> LEASE + LEASE / 2 : LEASE)
#define allConfirmed (me.waitFor[0] == 0 && me.waitFor[READERS - 1] == 0)

/* Log.Announce */
inline announce() {
  atomic { /* append.lua */
    reach(me.epoch, LOG_FAILS);
    each(i, READERS) {
      redis[me.epoch].notices[i] = redis[me.epoch].notices[i] | myBit;
      if :: reader[i].missed & myBit -> reader[i].missed = reader[i].missed & ~myBit | EARLIER :: else fi;
      me.waitFor[i] = (with(Confirmations) -> redis[me.epoch].readLease[i] : 0)
    }
  }
  atomic { /* Log.await */
    allConfirmed && (me.epoch == OLD || age >= quietEnds || !with(Quiet));
    me.epoch = OLD
  }
}

/* heldWrite.set */
inline set(keepHeld) {
  atomic { /* hold.lua */
    reach(server, VALUES_FAIL);
    unbroken = (redis[server].holds & myBit) && server == me.heldOn;
    redis[server].value = NONE;
    redis[server].fillLease = 0;
    if
    :: keepHeld && with(Hold) -> redis[server].holds = redis[server].holds | myBit
    :: else -> redis[server].holds = (with(HoldPerWriter) -> redis[server].holds & ~myBit : 0)
    fi;
    me.heldOn = server;
    me.renewIn = RENEW_EVERY;
    server = OLD
  }
  if
  :: atomic { unbroken || (!keepHeld && !with(AnnounceAgain)) -> unbroken = false }
  :: else ->
     /* Hold.Set pauses for half a lease, which began after the promotion. */
     !settling(me.heldOn) || age >= LEASE / 2 || !with(AwaitStragglers);
     announce()
  fi
}

/* fenced.update. The writer may die at any step, which here is to take no further one. */
proctype Write(byte id) {
  bool server, unbroken;

  do /* heldWrite.secure */
  :: set(true);
     if
     :: atomic { me.renewIn > 0 || !with(SecondLook) -> me.committing = true; me.renewIn = (with(SecondLook) -> me.renewIn : RENEW_EVERY) } break
     :: me.renewIn == 0 && with(SecondLook)
     fi
  od;

  do
  :: me.committing && me.renewIn == 0 && with(Renewal) -> set(true) /* heldWrite.keepSecured */
  :: !me.committing -> break
  :: me.committing && !with(Linger) -> break /* The commit reports a failure, but will take effect. */
  od;

  set(false); /* heldWrite.release */
  atomic { me.version > acknowledged -> acknowledged = me.version }
}

/* ---- The world ---- */

/*
 * Assumption: a commit takes effect while its hold lasts. The hold outlives the
 * writer by more than the longest commit.
 */
#define holdMayRunOut (me.renewIn == 0 && (STALLS || !me.committing))

proctype World(byte id) {
  do
  :: d_step { me.committing -> origin++; me.committing = false; me.version = (STALLS -> origin : 0) }
  :: d_step { (redis[OLD].holds & myBit) && holdMayRunOut -> redis[OLD].holds = redis[OLD].holds & ~myBit }
  :: d_step { (redis[NEW].holds & myBit) && holdMayRunOut -> redis[NEW].holds = redis[NEW].holds & ~myBit }
  od
}

/*
 * Assumption: when a server is replaced, a commit under way takes effect before
 * its hold is due for renewal, or else the writer renews on time.
 */
#define overdue(w) (writer[w].committing && writer[w].renewIn == 0 && writer[w].heldOn == OLD)
#define timeMayPass (!VALUES_FAIL || STALLS || !with(Renewal) || !(overdue(0) || overdue(WRITERS - 1)))

/* Forgetting what nobody can reach any more saves states. */
inline discardOldServer() {
  if :: !oldAnswers(VALUES_FAIL) -> redis[OLD].value = NONE; redis[OLD].fillLease = 0; redis[OLD].holds = 0 :: else fi;
  if :: !oldAnswers(LOG_FAILS) -> redis[OLD].readLease[0] = 0; redis[OLD].readLease[READERS - 1] = 0 :: else fi
}

/* Redis's clock, and every clock that ends a wait, is taken to be the fastest. */
inline tick(readersLag, writersLag) {
  if :: replaced && age < LEASE + LEASE / 2 -> age++ :: else fi;
  each(i, READERS) {
    countDown(redis[OLD].readLease[i]); countDown(redis[NEW].readLease[i]);
    each(j, WRITERS) { countDown(writer[j].waitFor[i]) }
    if :: readersLag :: else -> countDown(reader[i].lease); countDown(reader[i].asked) fi
  }
  each(j, WRITERS) {
    if :: writersLag :: else -> countDown(writer[j].renewIn) fi
  }
  discardOldServer()
}

#define mayDrift (drifted < DRIFT && !STEADY)

init {
  byte drifted;
  atomic {
    run Events(0); run Renew(0);
    each(i, READERS) { run Fetch(i) }
    each(i, WRITERS) { run Write(i); run World(i) }
  }
  do
  :: d_step { timeMayPass -> tick(false, false) }
  :: d_step { timeMayPass && mayDrift -> drifted++; tick(true, false) }
  :: d_step { timeMayPass && mayDrift && VALUES_FAIL -> drifted++; tick(false, true) }
  :: d_step { (VALUES_FAIL || LOG_FAILS) && !replaced ->
       /* The replacement has lost every hold and lease. It has an old value, which its name gives away. */
       replaced = true;
       if :: !with(ServerName) -> redis[NEW].value = 1 :: else fi;
       discardOldServer()
     }
  od
}
