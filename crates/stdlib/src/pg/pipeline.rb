module PG
  # The requests that are on their way in pipeline mode. Each one's results end in nil, except a Sync's.
  class Pipeline
    include Constants

    # As far as its caller has read.
    attr_reader :status

    # The block makes a result of the status that it is given.
    def initialize(results, &result)
      @results = results
      @result = result
      @pending = []
      @status = PQ_PIPELINE_ON
    end

    def current = @pending.first
    def idle? = @pending.empty? && @results.none?

    def add(request)
      @pending << request
      skip_aborted
    end

    def finish(has_failed: false)
      @results << nil
      # A commit can fail, and its Sync is still answered.
      return if current&.first == :sync

      @pending.shift
      @is_aborted ||= has_failed
      skip_aborted
    end

    def finish_sync
      @pending.shift
      @is_aborted = false
      @results << @result.call(PGRES_PIPELINE_SYNC)
    end

    def hand_out(result)
      @status = { PGRES_FATAL_ERROR => PQ_PIPELINE_ABORTED, PGRES_PIPELINE_SYNC => PQ_PIPELINE_ON }.fetch(result&.result_status, @status)
    end

    private

    # After an error, the server answers nothing until the next Sync.
    def skip_aborted
      @results.push(@pending.shift && @result.call(PGRES_PIPELINE_ABORTED), nil) while @is_aborted && current && current[0] != :sync
    end
  end
  private_constant :Pipeline

  class Connection
    def pipeline_status = session.pipeline&.status || PQ_PIPELINE_OFF

    def enter_pipeline_mode
      converse do |session|
        next if session.pipeline

        session.idle? ? session.enter_pipeline : refuse("cannot enter pipeline mode, connection not idle")
      end
      nil
    end

    def exit_pipeline_mode
      converse do |session|
        next unless session.pipeline

        session.pipeline.idle? ? session.exit_pipeline : refuse("cannot exit pipeline mode with uncollected results")
      end
      nil
    end

    def pipeline_sync = session.pipeline ? start([:sync]) : refuse("cannot send pipeline when not in pipeline mode")

    def send_flush_request
      converse { it.pipeline || it.idle? ? it.queue(:flush) : refuse("another command is already in progress") }
      nil
    end
  end
end
