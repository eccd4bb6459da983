module PG
  # The conversation on one connection. What the server sends is sorted into queues of results, notifications and COPY
  # data. A request goes out only after the ReadyForQuery that ends the last one, so no result can answer the wrong one.
  class Session
    include Constants

    Link = Rutile::DatabaseLink
    NONE = [].freeze
    TRANSACTION_STATES = { "I".ord => PQTRANS_IDLE, "T".ord => PQTRANS_INTRANS, "E".ord => PQTRANS_INERROR }.freeze

    attr_reader :login, :link, :parameters, :results, :copied, :copy_state, :copy_is_text, :error_message, :pipeline, :request_count
    attr_reader :encoding

    def initialize(connection, login)
      @connection = connection
      @login = login
      @link = login.link
      self.encoding = Encoding::UTF_8
      @request_count = 0
      @parameters = {}
      login.parameters.each { |name, value| note_parameter(name, value) }
      @lock = Mutex.new
      @results = []
      @notifications = []
      @copied = []
      @transaction_state = PQTRANS_IDLE
      @error_message = ""
    end

    def transaction_status = @link.closed? ? PQTRANS_UNKNOWN : @link.busy? ? PQTRANS_ACTIVE : @transaction_state
    def interrupted? = @is_interrupted
    def idle? = !@link.busy? && @results.empty?
    def finish = @is_finished = true
    def finished? = @is_finished
    def next_notification = @notifications.shift&.map { String === it ? Primitive.pg_export(it, @encoding) : it }
    def enter_pipeline = @pipeline = Pipeline.new(@results) { result(it) }
    def exit_pipeline = @results.clear.then { @pipeline = nil }

    def encoding=(encoding)
      @encoding = encoding
      @layouts = {}
      @no_columns = Layout.new(NONE, encoding)
    end

    # Threads take turns. The block runs once an interrupted query has been cancelled and its answer thrown away.
    def use(deadline = nil)
      @lock.synchronize do
        recover(deadline) if @is_interrupted && !Primitive.left_behind?(@link.wire)
        raise Link::Broken, "connection is closed#{Primitive.heap_note(@link.wire)}" if @link.closed?

        yield
      rescue Link::Broken => error
        @link.close
        @error_message = "#{@fatal}#{error.message}\n"
        raise ConnectionBad.new(@error_message, connection: @connection), cause: nil
      end
    end

    # `request` is what `Primitive.pg_queue` takes.
    def start(request)
      return add_to_pipeline(request) if @pipeline
      raise UnableToSend.new("another command is already in progress\n", connection: @connection) unless idle?

      Primitive.pg_queue(@link.wire, *request)
      Primitive.pg_queue(@link.wire, :sync) unless request[0] == :query
      @request = request
      @request_count += 1
      @one_row_each = @copy_start = nil
      @error_message = ""
    end

    def queue(*request) = Primitive.pg_queue(@link.wire, *request)
    def one_row_each! = @link.busy? && !@rows && @results.empty? && (@one_row_each = true)
    def flush = await { @link.sent? }
    def result_ready? = !@results.empty? || !@link.busy? || @copy_state

    # Reads until the block is true, or gives nil at the deadline.
    def await(deadline = nil)
      outcome = @link.await(deadline) { yield || (sort_input && yield) }
      has_ended = true
      outcome
    ensure
      @is_interrupted = true if !has_ended && @link.busy?
    end

    # During a COPY it gives that status again and again, as libpq does.
    def next_result
      await { result_ready? }
      return @results.shift.tap { @pipeline.hand_out(it) } if @pipeline

      @copy_start = nil if @results.first == @copy_start
      @results.shift || (@copy_state && result(@copy_state))
    end

    def last_result(deadline = nil)
      return Enumerator.produce { next_result }.take_while(&:itself).last if @pipeline

      # All of a short COPY may have come at once, and the results after it are not yet the caller's.
      copy = nil
      await(deadline) { (copy = @copy_start) || !@link.busy? || @copy_state } or raise Link::Broken, "timeout expired"
      return @results.shift(@results.index(copy) + 1).last.tap { @copy_start = nil } if copy

      return @results.pop if @results.size < 2

      (@results.find { it.result_status == PGRES_FATAL_ERROR } || @results.last).tap { @results.clear }
    end

    def discard_results(deadline = nil)
      return discard_pipeline if @pipeline

      while @link.busy?
        end_copy("COPY terminated by a new query") if @copy_state == PGRES_COPY_IN
        has_news = await(deadline) { @results.clear && @copied.clear && (!@link.busy? || @copy_state == PGRES_COPY_IN) }
        raise Link::Broken, "timeout expired" unless has_news
      end
      @results.clear
      @copied.clear
      @copy_start = nil
    end

    def end_copy(failure)
      failure ? queue(:copy_fail, failure) : queue(:copy_done)
      # The server ignored the Sync that came with the statement.
      queue(:sync) unless kind == :query
      @copy_state = nil
    end

    def close
      # Closing under another thread's wait interrupts that query. One that was only sent is left to finish.
      @link.cancel if @lock.locked?
      @link.hang_up { queue(:terminate) }
    end

    def sort_input
      while (message = Primitive.pg_receive(@link.wire, @rows))
        pass_on_rows
        take(message.shift, message)
      end
      pass_on_rows
      true
    end

    private

    def request = @pipeline ? @pipeline.current : @request
    def kind = request&.first
    def note_pending = Primitive.pg_pipeline_pending(@link.wire, @pipeline.current)

    def add_to_pipeline(request)
      raise UnableToSend.new("PQsendQuery not allowed in pipeline mode\n", connection: @connection) if request[0] == :query

      queue(*request)
      @pipeline.add(request)
      note_pending
    end

    def discard_pipeline
      queue(:flush)
      next_result until idle?
    end

    # Adds the last result of a statement.
    def conclude(result)
      @results << result
      return unless @pipeline

      @one_row_each = nil
      @pipeline.finish(has_failed: result.result_status == PGRES_FATAL_ERROR)
      note_pending
    end

    def note_ready(state)
      @transaction_state = TRANSACTION_STATES.fetch(state, PQTRANS_UNKNOWN)
      @request = nil
      @pipeline&.finish_sync&.then { note_pending }
    end

    def begin_copy(status, formats)
      raise Link::Broken, "COPY is not supported in pipeline mode" if @pipeline

      @copy_state = status
      @copy_is_text = formats.all?(0)
      @results << result(status, Layout.new(formats.map { ["", 0, 0, 0, 0, 0, it] }, @encoding))
      @copy_start ||= @results.last
    end

    def recover(deadline)
      while @link.cancelling?
        raise Link::Broken, "timeout expired" if Link.time_left(deadline) == 0

        Kernel.sleep(0.001)
      end
      raise Link::Broken, "connection is closed: an interrupted query left it in doubt" if @link.closed? || @pipeline

      @rows = @copy_state = @copy_start = @parameter_types = nil
      @results.clear
      @copied.clear
      sort_input
      @is_interrupted = false
    end

    def result(status, layout = @no_columns, rows = NONE, tag = "", report: nil, parameter_types: NONE)
      made = Primitive.allocate(Result)
      made.__send__(:initialize, @connection, status, layout, rows, tag, report, parameter_types)
      made
    end

    def report(status, fields)
      sql = request[kind == :prepare ? 2 : 1] if %i[query query_with prepare].include?(kind)
      result(status, report: [fields, sql, *@connection.__send__(:message_style)])
    end

    def pass_on_rows
      @results << result(PGRES_SINGLE_TUPLE, @layout, [@rows.shift]) while @one_row_each && @rows&.first
    end

    def take(message, fields)
      case message
      when :columns, :no_columns then begin_rows(fields[0])
      when :complete
        conclude(@rows ? result(PGRES_TUPLES_OK, @layout, @rows, fields[0]) : result(PGRES_COMMAND_OK, @no_columns, NONE, fields[0]))
        @rows = nil
      when :ready then note_ready(fields[0])
      when :parsed then conclude(result(PGRES_COMMAND_OK)) if kind == :prepare
      when :closed then conclude(result(PGRES_COMMAND_OK))
      when :empty then conclude(result(PGRES_EMPTY_QUERY))
      when :parameter_types then @parameter_types = fields
      when :error then fail_with(fields.to_h)
      when :notice then @connection.__send__(:deliver_notice, report(PGRES_NONFATAL_ERROR, fields.to_h))
      when :notification then @notifications << fields
      when :parameter then note_parameter(*fields)
      when :copy_in, :copy_out then begin_copy(message == :copy_in ? PGRES_COPY_IN : PGRES_COPY_OUT, fields)
      when :copy_data then @copied << fields[0]
      when :copy_done then @copy_state = nil
      else raise Link::Broken, "unexpected message from the server"
      end
    end

    def begin_rows(description)
      layout = description && Primitive.database_layout(@layouts, description) { Layout.new(Primitive.pg_columns(description), @encoding) }
      if kind == :describe
        conclude(result(PGRES_COMMAND_OK, layout || @no_columns, parameter_types: @parameter_types || NONE))
        @parameter_types = nil
      elsif layout
        @layout = layout
        @rows = []
      end
    end

    def fail_with(fields)
      failure = report(PGRES_FATAL_ERROR, fields)
      @error_message = failure.error_message
      @fatal = @error_message if %w[FATAL PANIC].include?(fields[PG_DIAG_SEVERITY_NONLOCALIZED])
      queue(:sync) if @copy_state == PGRES_COPY_IN && kind != :query
      @rows = @copy_state = nil
      conclude(failure) if @link.busy?
    end

    # Escaping is safe, and text is tagged rightly, only in the encoding that both sides agreed on.
    def note_parameter(name, value)
      note_encoding(value) if name == "client_encoding"
      Primitive.set_ivar(Connection, :has_plain_backslashes, value == "on") if name == "standard_conforming_strings"
      @parameters[name] = value
    end

    # SQL_ASCII asks for the server's own bytes.
    def note_encoding(name)
      is_raw = name == "SQL_ASCII" && @parameters["server_encoding"] == "UTF8"
      raise Link::Broken, "client_encoding must stay UTF8, not #{name}" unless is_raw || Settings.utf8?(name)

      self.encoding = is_raw ? Encoding::BINARY : Encoding::UTF_8
    end
  end
  private_constant :Session
end
