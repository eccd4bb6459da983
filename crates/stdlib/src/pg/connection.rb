module PG
  class Connection
    include Constants

    # How long `transaction` waits for an interrupted query to be cancelled, before it closes the connection instead.
    ROLLBACK_PATIENCE = 2
    NONE = [].freeze
    private_constant :ROLLBACK_PATIENCE, :NONE

    Primitive.bind_to_heap(self, {})

    # With false, as in the gem, a query holds back `Thread#raise` and `kill` until it has ended.
    def self.async_api=(is_on)
      Primitive.set_ivar(Connection, :defers_interrupts, !is_on)
    end

    attr_reader :type_map_for_queries, :type_map_for_results, :field_name_type

    # While it is on, sending does not wait, and `flush` tells whether all has been sent.
    def setnonblocking(is_on) = (@is_nonblocking = !!is_on).then { nil }
    def isnonblocking = !!@is_nonblocking
    alias nonblocking? isnonblocking

    def set_error_verbosity(level) = message_style[0].tap { @message_style = [Primitive.to_c_int(level), message_style[1]] }
    def set_error_context_visibility(level) = message_style[1].tap { @message_style = [message_style[0], Primitive.to_c_int(level)] }

    def type_map_for_queries=(map)
      @type_map_for_queries = TypeMap.check(map)
    end

    def type_map_for_results=(map)
      @type_map_for_results = TypeMap.check(map)
    end

    def field_name_type=(type)
      @field_name_type = Result.check_field_name_type(type)
    end

    def exec(sql, parameters = nil, result_format = nil, map = nil, &) = run(statement(sql, parameters, result_format, map), &)
    alias exec_params exec
    def prepare(name, sql, types = nil, &) = run(preparation(name, sql, types), &)
    def exec_prepared(name, parameters = nil, result_format = nil, map = nil, &) = run(bound(:execute, name || "", parameters, result_format, map), &)
    def describe_prepared(name, &) = run([:describe, "S".ord, text(name || "")], &)
    def describe_portal(name, &) = run([:describe, "P".ord, text(name || "")], &)
    def close_prepared(name, &) = run([:close, "S".ord, text(name || "")], &)
    alias query exec
    alias async_query exec

    def send_query(sql, parameters = nil, result_format = nil, map = nil) = start(statement(sql, parameters, result_format, map))
    def send_query_params(sql, parameters, result_format = nil, map = nil) = send_query(sql, Primitive.to_ary(parameters), result_format, map)
    def send_prepare(name, sql, types = nil) = start(preparation(name, sql, types))
    def send_query_prepared(name, parameters = nil, result_format = nil, map = nil) = start(bound(:execute, name || "", parameters, result_format, map))
    def send_describe_prepared(name) = start([:describe, "S".ord, text(name || "")])
    def send_describe_portal(name) = start([:describe, "P".ord, text(name || "")])

    def get_result(&) = converse(&:next_result)&.then { hand_over(it, &) }
    def get_last_result = converse(&:last_result)&.check
    def flush = converse { send_queued(it) }
    def is_busy = converse { it.sort_input && !it.result_ready? }

    def discard_results
      converse { |session| (!session.idle?).tap { session.discard_results } } || nil
    rescue ConnectionBad
      finished? ? raise : false
    end

    def consume_input
      @opening ? @opening.consume_input : converse { Primitive.link_exchange(it.link.wire) }
      nil
    rescue Rutile::DatabaseLink::Broken => error
      raise ConnectionBad.new(error.message, connection: self), cause: nil
    end

    # Raises if the server has hung up.
    def check_socket = converse { |session| session.sort_input until Primitive.link_exchange(session.link.wire) }

    def block(timeout = nil)
      deadline = Rutile::DatabaseLink.deadline(timeout)
      converse { |session| !!session.await(deadline) { session.result_ready? } }
    end

    def set_single_row_mode
      session.one_row_each! ? self : raise(Error.new("PQsetSingleRowMode failed: no query was just sent", connection: self))
    end

    # Gives nil, or why the request could not be sent.
    def cancel
      session.login.dup.request_cancel unless session.link.cancelling?
    rescue Rutile::DatabaseLink::Broken, SystemCallError, IO::TimeoutError => error
      error.message
    end

    def transaction
      Primitive.database_transaction(->(should_commit) { should_commit ? exec("COMMIT") : roll_back }) do
        exec("BEGIN")
        yield self
      end
    rescue RollbackTransaction
      nil
    end

    def notifies = converse { it.sort_input && it.next_notification }&.then { %i[relname be_pid extra].zip(it).to_h }

    def wait_for_notify(timeout = nil)
      deadline = Rutile::DatabaseLink.deadline(timeout)
      notification = converse { |session| session.await(deadline) { session.next_notification } } or return

      channel, sender, payload = notification
      yield channel, sender, (payload unless payload.empty?) if block_given?
      channel
    end
    alias notifies_wait wait_for_notify

    def set_notice_receiver(&receiver) = @notice_receiver.tap { @notice_receiver = receiver }
    def set_notice_processor(&processor) = @notice_processor.tap { @notice_processor = processor }

    private

    def message_style = @message_style || [PQERRORS_DEFAULT, PQSHOW_CONTEXT_ERRORS]
    def refuse(reason, error_class = Error) = raise(error_class.new("#{reason}\n", connection: self))
    def preparation(name, sql, types) = [:prepare, text(name || ""), text(sql), Array(types).map { Integer(it || 0) }]
    def statement(sql, parameters, result_format, map) = parameters ? bound(:query_with, sql, parameters, result_format, map) : [:query, text(sql)]
    def send_queued(session) = @is_nonblocking ? Primitive.link_exchange(session.link.wire).then { session.link.sent? } : session.flush

    def converse(deadline = nil)
      current = session
      return current.use(deadline) { yield current } unless Primitive.ivar(Connection, :defers_interrupts)

      Thread.handle_interrupt(Object => :never) { current.use(deadline) { yield current } }
    end

    # A request with its parameters' types, formats and values. Those that it gives no type and no format are text.
    def bound(kind, subject, parameters, result_format, map)
      parameters = Primitive.to_ary(parameters || NONE)
      map = map ? TypeMap.check(map) : @type_map_for_queries
      result_format = result_format ? Integer(result_format) : 0
      if map.instance_of?(TypeMapAllStrings) && map.edition && parameters.none?(Hash)
        return [kind, text(subject), NONE, NONE, parameters.map { parameter_text(it) }, result_format]
      end

      map = TypeMap.check(map.fit_to_query(parameters))
      lists = [[], [], []]
      parameters.each_index { |index| add_parameter(lists, parameters[index], map.encoder_for(parameters[index], index)) }
      [kind, text(subject), *lists, result_format]
    end

    def parameter_text(value)
      return if value.nil?
      return value.to_s if Integer === value

      text(Primitive.to_s(value)).tap { raise ArgumentError, "string contains null byte" if it.include?("\0") }
    end

    def add_parameter((types, formats, values), value, encoder)
      if encoder
        type, format, value = encoder.oid, encoder.format, (Primitive.pg_encode(encoder, value, internal_encoding) unless value.nil?)
      elsif Hash === value
        type, format, value = value.values_at(:type, :format, :value)
      end
      types << (type ? Integer(type) : 0)
      formats << (format = format ? Integer(format) : 0)
      values << (format == 0 ? parameter_text(value) : (Primitive.to_s(value) unless value.nil?))
    end

    def start(request)
      converse do |session|
        session.start(request)
        send_queued(session)
      end
      nil
    end

    def run(request, deadline = nil, &)
      result = converse(deadline) do |session|
        refuse("synchronous command execution functions are not allowed in pipeline mode", UnableToSend) if session.pipeline
        session.discard_results(deadline)
        session.start(request)
        session.last_result(deadline)
      end
      result && hand_over(result.check, &)
    end

    def hand_over(result)
      return result unless block_given?

      begin
        yield result
      ensure
        result.clear
      end
    end

    # A connection that is lost has been rolled back by the server, and must not hide the error that led here.
    def roll_back
      return if finished? || transaction_status == PQTRANS_IDLE

      begin
        cancel if transaction_status == PQTRANS_ACTIVE && !session.interrupted?
        result = run([:query, "ROLLBACK"], (Rutile::DatabaseLink.deadline(ROLLBACK_PATIENCE) if session.interrupted?))
      rescue ConnectionBad
        nil
      ensure
        # Or the next statement would join what is left of the transaction.
        @session&.link&.close unless result
      end
    end

    def deliver_notice(notice)
      return hand_over(notice, &@notice_receiver) if @notice_receiver

      @notice_processor ? @notice_processor.call(notice.error_message) : $stderr.write(notice.error_message)
    end
  end
end
