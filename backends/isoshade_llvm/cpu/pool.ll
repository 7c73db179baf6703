; Runs a batch on a pool of threads, none of which holds the GIL. `pool.py` makes the records below.
;
; The thread that submits, the leader, takes the batch's steps in order. Every workgroup of every step has a
; ticket, and tickets count up for as long as the pool lives. So a thread that has claimed some knows that they
; belong to the current step, which cannot end without them. The others sleep until there is work to spare.
;
; Locks are Python's own, which work on every system and need no GIL. Each is held, except to wake its worker.

; Each counter has a cache line to itself.
%Pool = type {
  i64, [7 x i64],  ; 0: the next ticket to claim
  i64, [7 x i64],  ; 2: how many tickets are done
  i64,             ; 4: the ticket after the step's last
  i64,             ; 5: the step's first ticket
  ptr,             ; 6: the step
  i64,             ; 7: when the batch began, in nanoseconds
  i64,             ; 8: when the leader last looked for a signal
  ptr,             ; 9: the leader's Python thread state
  i64,             ; 10: whether the batch is given up
  i64,             ; 11: whether the pool is closing
  i64,             ; 12: the number of workers
  ptr              ; 13: the workers, with the leader first
}

%Worker = type {
  i32,       ; 0: rounds of kernels' loops until the next poll
  i32,       ; 1: whether its kernel must give up
  ptr,       ; 2: the pool
  ptr,       ; 3: scratch memory
  ptr,       ; 4: the lock that it sleeps on
  i64,       ; 5: whether it is asleep
  [11 x i64]
}

%Step = type {
  ptr,        ; 0: a function like a kernel's `run`
  ptr,        ; 1: where to find the counts of groups, if they are indirect
  [3 x i32],  ; 2: the counts of groups
  i32,        ; 3: the step's size, with the arguments
  [0 x i8]    ; 4: the arguments
}

declare i32 @PyThread_acquire_lock_timed(ptr, i64, i32)
declare void @PyThread_release_lock(ptr)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare i32 @PyErr_CheckSignals()
declare i32 @timespec_get(ptr, i32)

define internal i64 @now() nounwind {
  %time = alloca {i64, i64}
  call i32 @timespec_get(ptr %time, i32 1)
  %fraction_at = getelementptr i64, ptr %time, i32 1
  %seconds = load i64, ptr %time
  %fraction = load i32, ptr %fraction_at
  %long_fraction = zext i32 %fraction to i64
  %whole = mul i64 %seconds, 1000000000
  %nanoseconds = add i64 %whole, %long_fraction
  ret i64 %nanoseconds
}

; A clock that was set back counts as a long time.
define internal i1 @has_passed(i64 %nanoseconds, i64 %since) nounwind {
  %now = call i64 @now()
  %elapsed = sub i64 %now, %since
  %passed = icmp ugt i64 %elapsed, %nanoseconds
  ret i1 %passed
}

define internal i64 @read(ptr %at) nounwind {
  %value = load atomic i64, ptr %at seq_cst, align 8
  ret i64 %value
}

define internal i1 @is_set(ptr %at) nounwind {
  %value = call i64 @read(ptr %at)
  %set = icmp ne i64 %value, 0
  ret i1 %set
}

define internal ptr @pool_of(ptr %worker) nounwind {
  %pool_at = getelementptr %Worker, ptr %worker, i32 0, i32 2
  %pool = load ptr, ptr %pool_at
  ret ptr %pool
}

define internal ptr @worker(ptr %pool, i64 %number) nounwind {
  %workers_at = getelementptr %Pool, ptr %pool, i32 0, i32 13
  %workers = load ptr, ptr %workers_at
  %worker = getelementptr %Worker, ptr %workers, i64 %number
  ret ptr %worker
}

; Whether the counter at `%count_at` has reached the end of the step.
define internal i1 @has_reached_end(ptr %pool, ptr %count_at) nounwind {
  %end_at = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %end = call i64 @read(ptr %end_at)
  %count = call i64 @read(ptr %count_at)
  %reached = icmp uge i64 %count, %end
  ret i1 %reached
}

; Gives whether the worker was asleep. Whoever clears that flag releases the lock, once.
define internal i1 @wake(ptr %worker) nounwind {
  %asleep_at = getelementptr %Worker, ptr %worker, i32 0, i32 5
  %seems_asleep = call i1 @is_set(ptr %asleep_at)
  br i1 %seems_asleep, label %claim, label %awake
claim:
  %was = atomicrmw xchg ptr %asleep_at, i64 0 seq_cst
  %was_asleep = icmp ne i64 %was, 0
  br i1 %was_asleep, label %release, label %awake
release:
  %lock_at = getelementptr %Worker, ptr %worker, i32 0, i32 4
  %lock = load ptr, ptr %lock_at
  call void @PyThread_release_lock(ptr %lock)
  ret i1 true
awake:
  ret i1 false
}

; Sleeps for that many microseconds, or for good if they are -1, unless `%is_ready` says there is no need.
define internal void @sleep(ptr %worker, ptr %is_ready, i64 %microseconds) nounwind {
  %pool = call ptr @pool_of(ptr %worker)
  %asleep_at = getelementptr %Worker, ptr %worker, i32 0, i32 5
  %lock_at = getelementptr %Worker, ptr %worker, i32 0, i32 4
  %lock = load ptr, ptr %lock_at
  store atomic i64 1, ptr %asleep_at seq_cst, align 8
  %ready = call i1 %is_ready(ptr %pool)
  br i1 %ready, label %wake_itself, label %wait
wait:
  %outcome = call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 %microseconds, i32 0)
  %woken = icmp eq i32 %outcome, 1
  br i1 %woken, label %end, label %wake_itself
wake_itself:
  call i1 @wake(ptr %worker)
  call i32 @PyThread_acquire_lock_timed(ptr %lock, i64 -1, i32 0)
  br label %end
end:
  ret void
}

; Gives whether `%is_ready` came true within 50 microseconds, which is about what sleeping and waking cost.
define internal i1 @spin(ptr %pool, ptr %is_ready) nounwind {
start:
  %began = call i64 @now()
  br label %ask
ask:
  %ready = call i1 %is_ready(ptr %pool)
  br i1 %ready, label %end, label %wait
wait:
  call void @pause()
  %tired = call i1 @has_passed(i64 50000, i64 %began)
  br i1 %tired, label %end, label %ask
end:
  ret i1 %ready
}

define internal i1 @is_step_done(ptr %pool) nounwind {
  %done_at = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %done = call i1 @has_reached_end(ptr %pool, ptr %done_at)
  ret i1 %done
}

define internal i1 @is_needed(ptr %pool) nounwind {
  %closing_at = getelementptr %Pool, ptr %pool, i32 0, i32 11
  %closing = call i1 @is_set(ptr %closing_at)
  %all_claimed = call i1 @has_reached_end(ptr %pool, ptr %pool)
  %has_work = xor i1 %all_claimed, true
  %needed = or i1 %closing, %has_work
  ret i1 %needed
}

; Wakes up to two workers if there is work to spare, and the batch has taken over 20 microseconds.
; Each of those does the same, so a large pool wakes in a few rounds.
define internal void @summon(ptr %pool) nounwind {
start:
  %count_at = getelementptr %Pool, ptr %pool, i32 0, i32 12
  %count = load i64, ptr %count_at
  %began_at = getelementptr %Pool, ptr %pool, i32 0, i32 7
  %began = call i64 @read(ptr %began_at)
  %needed = call i1 @is_needed(ptr %pool)
  br i1 %needed, label %ask_clock, label %end
ask_clock:
  %long = call i1 @has_passed(i64 20000, i64 %began)
  br i1 %long, label %next, label %end
next:
  %number = phi i64 [1, %ask_clock], [%following, %try]
  %woken = phi i32 [0, %ask_clock], [%now_woken, %try]
  %any_left = icmp ult i64 %number, %count
  %too_few = icmp ult i32 %woken, 2
  %go_on = and i1 %any_left, %too_few
  br i1 %go_on, label %try, label %end
try:
  %worker = call ptr @worker(ptr %pool, i64 %number)
  %woke = call i1 @wake(ptr %worker)
  %one = zext i1 %woke to i32
  %now_woken = add i32 %woken, %one
  %following = add i64 %number, 1
  br label %next
end:
  ret void
}

; Every 50 ms the leader takes the GIL to run signal handlers. If one raises, the batch is given up.
define internal void @handle_signals(ptr %pool) nounwind {
  %looked_at = getelementptr %Pool, ptr %pool, i32 0, i32 8
  %state_at = getelementptr %Pool, ptr %pool, i32 0, i32 9
  %given_up_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %looked = load i64, ptr %looked_at
  %due = call i1 @has_passed(i64 50000000, i64 %looked)
  %given_up = call i1 @is_set(ptr %given_up_at)
  %look = select i1 %given_up, i1 false, i1 %due
  br i1 %look, label %handle, label %end
handle:
  %state = load ptr, ptr %state_at
  call void @PyEval_RestoreThread(ptr %state)
  %outcome = call i32 @PyErr_CheckSignals()
  call ptr @PyEval_SaveThread()
  %raised = sext i32 %outcome to i64
  store atomic i64 %raised, ptr %given_up_at seq_cst, align 8
  %now = call i64 @now()
  store i64 %now, ptr %looked_at
  br label %end
end:
  ret void
}

; Called between spans of groups, and by kernels' loops every so many rounds. Gives whether to give up.
define preserve_mostcc i1 @isoshade_poll(ptr %worker) nounwind noinline {
  %pool = call ptr @pool_of(ptr %worker)
  store i32 4096, ptr %worker
  call void @summon(ptr %pool)
  %leader = call ptr @worker(ptr %pool, i64 0)
  %leads = icmp eq ptr %worker, %leader
  br i1 %leads, label %signals, label %end
signals:
  call void @handle_signals(ptr %pool)
  br label %end
end:
  %given_up_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %given_up = call i1 @is_set(ptr %given_up_at)
  %stopped_at = getelementptr %Worker, ptr %worker, i32 0, i32 1
  store i1 %given_up, ptr %stopped_at
  ret i1 %given_up
}

; Claims and runs spans of groups until none is left. Spans start at one group, so that help is summoned
; early. They then grow, up to 4,096 groups and a quarter of a fair share of what remains.
define internal void @work(ptr %worker) nounwind {
start:
  %pool = call ptr @pool_of(ptr %worker)
  %done_at = getelementptr %Pool, ptr %pool, i32 0, i32 2
  %end_at = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %first_at = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %step_at = getelementptr %Pool, ptr %pool, i32 0, i32 6
  %count_at = getelementptr %Pool, ptr %pool, i32 0, i32 12
  %scratch_at = getelementptr %Worker, ptr %worker, i32 0, i32 3
  %count = load i64, ptr %count_at
  %shares = mul i64 %count, 4
  br label %look
look:
  %most = phi i64 [1, %start], [%most, %claim], [%next_most, %finish]
  %end = call i64 @read(ptr %end_at)
  %ticket = call i64 @read(ptr %pool)
  %any = icmp ult i64 %ticket, %end
  br i1 %any, label %claim, label %leave
claim:
  %left = sub i64 %end, %ticket
  %share = udiv i64 %left, %shares
  %allowed = call i64 @llvm.umin.i64(i64 %share, i64 %most)
  %wanted = call i64 @llvm.umax.i64(i64 %allowed, i64 1)
  %given_up_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %skipping = call i1 @is_set(ptr %given_up_at)
  %span = select i1 %skipping, i64 %left, i64 %wanted
  %after = add i64 %ticket, %span
  %exchange = cmpxchg ptr %pool, i64 %ticket, i64 %after seq_cst seq_cst
  %claimed = extractvalue {i64, i1} %exchange, 1
  br i1 %claimed, label %poll, label %look
poll:
  %given_up = call preserve_mostcc i1 @isoshade_poll(ptr %worker)
  br i1 %given_up, label %finish, label %run
run:
  %step = load ptr, ptr %step_at
  %first = load i64, ptr %first_at
  %function = load ptr, ptr %step
  %groups = getelementptr %Step, ptr %step, i32 0, i32 2
  %arguments = getelementptr %Step, ptr %step, i32 0, i32 4
  %scratch = load ptr, ptr %scratch_at
  %group = sub i64 %ticket, %first
  call void %function(ptr %arguments, ptr %worker, ptr %scratch, ptr %groups, i64 %group, i64 %span)
  br label %finish
finish:
  atomicrmw add ptr %done_at, i64 %span seq_cst
  %grown = mul i64 %most, 4
  %next_most = call i64 @llvm.umin.i64(i64 %grown, i64 4096)
  br label %look
leave:
  ret void
}

; The life of every worker but the leader.
define void @serve(ptr %worker) nounwind {
start:
  %pool = call ptr @pool_of(ptr %worker)
  %leader = call ptr @worker(ptr %pool, i64 0)
  %closing_at = getelementptr %Pool, ptr %pool, i32 0, i32 11
  call i64 @set_float_mode(i64 $DEFAULT_FLOAT_MODE)
  br label %wait
wait:
  %needed = call i1 @spin(ptr %pool, ptr @is_needed)
  br i1 %needed, label %ask, label %rest
rest:
  call void @sleep(ptr %worker, ptr @is_needed, i64 -1)
  br label %wait
ask:
  %closing = call i1 @is_set(ptr %closing_at)
  br i1 %closing, label %end, label %help
help:
  call void @work(ptr %worker)
  %done = call i1 @is_step_done(ptr %pool)
  br i1 %done, label %tell, label %wait
tell:
  call i1 @wake(ptr %leader)
  br label %wait
end:
  ret void
}

; Tells one worker that the pool is closing.
define void @dismiss(ptr %worker) nounwind {
  %pool = call ptr @pool_of(ptr %worker)
  %closing_at = getelementptr %Pool, ptr %pool, i32 0, i32 11
  store atomic i64 1, ptr %closing_at seq_cst, align 8
  call i1 @wake(ptr %worker)
  ret void
}

; Runs a batch. It is called with the GIL, and may return with an exception set.
define void @lead(ptr %leader, ptr %steps, i64 %size) nounwind {
start:
  %pool = call ptr @pool_of(ptr %leader)
  %end_at = getelementptr %Pool, ptr %pool, i32 0, i32 4
  %first_at = getelementptr %Pool, ptr %pool, i32 0, i32 5
  %step_at = getelementptr %Pool, ptr %pool, i32 0, i32 6
  %began_at = getelementptr %Pool, ptr %pool, i32 0, i32 7
  %looked_at = getelementptr %Pool, ptr %pool, i32 0, i32 8
  %state_at = getelementptr %Pool, ptr %pool, i32 0, i32 9
  %given_up_at = getelementptr %Pool, ptr %pool, i32 0, i32 10
  %after_steps = getelementptr i8, ptr %steps, i64 %size
  %state = call ptr @PyEval_SaveThread()
  store ptr %state, ptr %state_at
  %now = call i64 @now()
  store atomic i64 %now, ptr %began_at seq_cst, align 8
  store i64 %now, ptr %looked_at
  store atomic i64 0, ptr %given_up_at seq_cst, align 8
  %callers_mode = call i64 @set_float_mode(i64 $DEFAULT_FLOAT_MODE)
  br label %begin
begin:
  %step = phi ptr [%steps, %start], [%next_step, %next]
  %indirect_at = getelementptr %Step, ptr %step, i32 0, i32 1
  %groups = getelementptr %Step, ptr %step, i32 0, i32 2
  %indirect = load ptr, ptr %indirect_at
  %is_direct = icmp eq ptr %indirect, null
  %counts_at = select i1 %is_direct, ptr %groups, ptr %indirect
  %counts = load <3 x i32>, ptr %counts_at, align 4
  store <3 x i32> %counts, ptr %groups, align 4
  %long_counts = zext <3 x i32> %counts to <3 x i64>
  %total = call i64 @llvm.vector.reduce.mul.v3i64(<3 x i64> %long_counts)
  %first = load i64, ptr %end_at
  %end = add i64 %first, %total
  store ptr %step, ptr %step_at
  store i64 %first, ptr %first_at
  store atomic i64 %end, ptr %end_at seq_cst, align 8
  call void @work(ptr %leader)
  br label %wait
wait:
  %done = call i1 @spin(ptr %pool, ptr @is_step_done)
  br i1 %done, label %next, label %rest
rest:
  call void @sleep(ptr %leader, ptr @is_step_done, i64 50000)
  call void @handle_signals(ptr %pool)
  br label %wait
next:
  %step_size_at = getelementptr %Step, ptr %step, i32 0, i32 3
  %step_size = load i32, ptr %step_size_at
  %next_step = getelementptr i8, ptr %step, i32 %step_size
  %given_up = call i1 @is_set(ptr %given_up_at)
  %was_last = icmp eq ptr %next_step, %after_steps
  %over = or i1 %given_up, %was_last
  br i1 %over, label %finish, label %begin
finish:
  call i64 @set_float_mode(i64 %callers_mode)
  call void @PyEval_RestoreThread(ptr %state)
  ret void
}

; Copies and fills are steps too. Their arguments are a destination, a source or a word, and a size, and
; each of their groups is a piece of $PIECE_BYTES bytes. This gives the offset and size of a span of pieces.
define internal {i64, i64} @pieces(ptr %arguments, i64 %first, i64 %count) nounwind {
  %size_at = getelementptr i64, ptr %arguments, i32 2
  %size = load i64, ptr %size_at
  %offset = mul i64 %first, $PIECE_BYTES
  %most = mul i64 %count, $PIECE_BYTES
  %rest = sub i64 %size, %offset
  %length = call i64 @llvm.umin.i64(i64 %most, i64 %rest)
  %half = insertvalue {i64, i64} poison, i64 %offset, 0
  %both = insertvalue {i64, i64} %half, i64 %length, 1
  ret {i64, i64} %both
}

define void @copy(ptr %arguments, ptr %worker, ptr %scratch, ptr %groups, i64 %first, i64 %count) nounwind {
  %pieces = call {i64, i64} @pieces(ptr %arguments, i64 %first, i64 %count)
  %offset = extractvalue {i64, i64} %pieces, 0
  %length = extractvalue {i64, i64} %pieces, 1
  %source_at = getelementptr ptr, ptr %arguments, i32 1
  %destination = load ptr, ptr %arguments
  %source = load ptr, ptr %source_at
  %to = getelementptr i8, ptr %destination, i64 %offset
  %from = getelementptr i8, ptr %source, i64 %offset
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %length, i1 false)
  ret void
}

define void @fill(ptr %arguments, ptr %worker, ptr %scratch, ptr %groups, i64 %first, i64 %count) nounwind {
start:
  %pieces = call {i64, i64} @pieces(ptr %arguments, i64 %first, i64 %count)
  %offset = extractvalue {i64, i64} %pieces, 0
  %length = extractvalue {i64, i64} %pieces, 1
  %word_at = getelementptr ptr, ptr %arguments, i32 1
  %destination = load ptr, ptr %arguments
  %word = load i32, ptr %word_at
  %to = getelementptr i8, ptr %destination, i64 %offset
  %words = lshr i64 %length, 2
  br label %store
store:
  %number = phi i64 [0, %start], [%following, %store]
  %at = getelementptr inbounds i32, ptr %to, i64 %number
  store i32 %word, ptr %at
  %following = add nuw i64 %number, 1
  %more = icmp ult i64 %following, %words
  br i1 %more, label %store, label %end
end:
  ret void
}
