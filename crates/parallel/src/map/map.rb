module Rutile
  def self.map(items, workers: Primitive.cores, &work)
    raise ArgumentError, "called without a block" unless work
    raise TypeError, "workers must be an Integer, not #{Primitive.describe(workers)}" unless Integer === workers
    raise ArgumentError, "workers must be in 1..100000" unless workers.between?(1, 100_000)
    unless Primitive.responds_to?(items, :each)
      raise TypeError, "wrong argument type #{Primitive.describe(items)} (must respond to :each)"
    end

    Primitive.map_in_parallel(items, workers, work)
  end
end

class << Primitive
  # Each worker has a batch in hand and one waiting, and no more is read ahead. So no send ever waits.
  def map_in_parallel(items, most_workers, work)
    jobs, results = Array.new(2) { Rutile::Channel.new(2 * most_workers) }
    launch = prepare_map_workers(work, jobs, results)
    workers = []
    answers = []
    unanswered = 0
    size = 1
    collect = lambda do
      number, values, seconds = results.receive || raise_map_failure(workers)
      answers[number] = values
      unanswered -= 1
      size = next_batch_size(values.size, seconds)
    end
    each_batch(items, most_workers) do |batch|
      collect.call while unanswered == jobs.capacity || results.size > 0 || results.closed?
      workers << start_map_worker(launch, results) if workers.size == unanswered && workers.size < most_workers
      jobs << [answers.size, batch]
      answers << nil
      unanswered += 1
      size
    end
    collect.call while unanswered > 0
    jobs.close
    workers.each(&:join)
    answers.each_with_object([]) { |values, all| all.concat(values) }
  ensure
    stop_map_workers(workers) if workers
  end

  # The block gives the size of the next batch. Where the end is in sight, batches shrink, so that all workers finish together.
  def each_batch(items, workers)
    left = items.size if Array === items || Hash === items || (Range === items && Integer === items.begin && Integer === items.end)
    batch = []
    size = 1
    (Enumerable === items ? items : items.to_enum).each_entry do |item|
      next if (batch << item).size < size

      left &&= left - size
      size = yield batch
      size = size.clamp(1, [left / (2 * workers), 1].max) if left
      batch = []
    end
    yield batch unless batch.empty?
  end

  # A millisecond's work makes the cost of a message negligible. A size grows by steps, since items may differ.
  def next_batch_size(count, seconds) = (count * 0.001 / [seconds, 1e-6].max).to_i.clamp(1, [4 * count, 2048].min)

  def raise_map_failure(workers)
    workers.reject(&:alive?).each(&:join)
    raise ThreadError, "a worker of Rutile.map ended before its work was done"
  end

  # Their own failures are dropped, since the first has been raised.
  def stop_map_workers(workers)
    workers.each(&:kill)
    without_guards { workers.each { |worker| await_isolated(worker, nil) && isolated_error(worker) } }
  end

  def run_map_worker(work, jobs, results)
    freeze_what_is_lent(work).each(&:close)
    jobs.each do |number, items|
      started = Time.monotonic
      answer = [number, items.map(&work), Time.monotonic - started]
      begin
        results << answer
      rescue IOError
        break
      end
    end
    nil
  end
end
