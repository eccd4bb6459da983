module PG
  class Connection
    include Constants

    # How long `transaction` waits for an interrupted query to be cancelled, before it closes the connection instead.
    ROLLBACK_PATIENCE = 2
    private_constant :ROLLBACK_PATIENCE

    Primitive.bind_to_heap(self, {})

    class << self
      def open(*arguments)
        connection = new(*arguments)
        return connection unless block_given?

        begin
          yield connection
        ensure
          connection.close unless connection.finished?
        end
      end
      alias connect open

      def conndefaults = Options.describe(Options.from_environment)
      def conndefaults_hash = conndefaults.to_h { [it[:keyword].to_sym, it[:val]] }
      def conninfo_parse(text) = Options.describe(Settings.parse(text) || raise(Error, %(missing "=" in connection info string)))
      def quote_connstr(value) = "'#{value.to_s.gsub(/['\\]/) { "\\#{it}" }}'"
      def connect_hash_to_string(settings) = settings.map { |name, value| "#{name}=#{quote_connstr(value)}" }.join(" ")

      def ping(*arguments)
        new(*arguments).close
        PQPING_OK
      rescue ConnectionBad => error
        return PQPING_NO_ATTEMPT unless error.cause
        return error.cause.state == "57P03" ? PQPING_REJECT : PQPING_OK if Login::Refused === error.cause

        error.message.include?("fe_sendauth") ? PQPING_OK : PQPING_NO_RESPONSE
      end
    end

    attr_reader :type_map_for_queries, :type_map_for_results, :field_name_type

    def initialize(*arguments)
      @settings = Settings.from(arguments)
      @type_map_for_queries = @type_map_for_results = TypeMapAllStrings.new
      @field_name_type = :string
      @session = Session.new(self, Login.first_working(@settings))
    end

    def close
      session.close
      @session = nil
    end
    alias finish close

    def finished? = @session.nil? || Primitive.left_behind?(@session.link.wire)

    def reset
      session.close
      @session = Session.new(self, Login.first_working(@settings))
      self
    end

    def db = @settings[:dbname].dup
    def user = @settings[:user].dup
    def pass = @settings[:password].to_s.dup
    def options = @settings[:options].to_s.dup
    def host = session.login.host.dup
    def port = session.login.port
    def conninfo = Options.describe(@settings)
    def conninfo_hash = @settings.transform_values(&:dup)
    def status = session.link.closed? ? CONNECTION_BAD : CONNECTION_OK
    def transaction_status = session.transaction_status
    def parameter_status(name) = session.parameters[name]&.dup
    def protocol_version = 3
    def backend_pid = session.login.key&.first || 0
    def error_message = session.error_message.dup
    def socket_io = session.link.io
    def ssl_in_use? = !!session.login.uses_tls
    def inspect = "#<#{self.class} #{finished? ? "finished" : "dbname=#{db} host=#{host} port=#{port} user=#{user}"}>"

    def server_version
      major, minor, patch = parameter_status("server_version").to_s[/[\d.]*/].split(".").map(&:to_i)
      (major.to_i * 10_000) + (major.to_i >= 10 ? minor.to_i : (minor.to_i * 100) + patch.to_i)
    end

    # Sending holds up only its own thread or fiber either way, and `flush` then has nothing left to send.
    def setnonblocking(is_on) = (@is_nonblocking = !!is_on).then { nil }
    def isnonblocking = !!@is_nonblocking
    alias nonblocking? isnonblocking

    def get_client_encoding = parameter_status("client_encoding")
    def internal_encoding = Encoding::UTF_8
    def external_encoding = Encoding::UTF_8

    def set_client_encoding(name)
      raise Error.new("the client encoding is always UTF8, not #{name}", connection: self) unless Settings.utf8?(name)
    end
    def set_default_encoding = Encoding.default_internal&.tap { set_client_encoding(it) }
    alias client_encoding= set_client_encoding
    alias internal_encoding= set_client_encoding

    def type_map_for_queries=(map)
      @type_map_for_queries = TypeMap.check(map)
    end

    def type_map_for_results=(map)
      @type_map_for_results = TypeMap.check(map)
    end

    def field_name_type=(type)
      @field_name_type = Result.check_field_name_type(type)
    end

    def exec(sql, parameters = nil, *rest, &) = run(parameters ? with_parameters(sql, parameters, *rest) : [:query, text(sql)], &)
    def exec_params(sql, parameters = nil, *rest, &) = run(with_parameters(sql, parameters, *rest), &)
    def prepare(name, sql, types = nil, &) = run(preparation(name, sql, types), &)
    def exec_prepared(name, *rest, &) = run(execution(name, *rest), &)
    def describe_prepared(name, &) = run([:describe, "S".ord, text(name || "")], &)
    def describe_portal(name, &) = run([:describe, "P".ord, text(name || "")], &)
    def close_prepared(name, &) = run([:close, "S".ord, text(name || "")], &)
    alias query exec
    alias async_query exec

    def send_query(sql, parameters = nil, *rest) = start(parameters ? with_parameters(sql, parameters, *rest) : [:query, text(sql)])
    def send_query_params(sql, *rest) = start(with_parameters(sql, *rest))
    def send_prepare(name, sql, types = nil) = start(preparation(name, sql, types))
    def send_query_prepared(name, *rest) = start(execution(name, *rest))
    def send_describe_prepared(name) = start([:describe, "S".ord, text(name || "")])

    def get_result(&) = converse(&:next_result)&.then { hand_over(it, &) }
    def get_last_result = converse(&:last_result)&.check
    def discard_results = converse { it.link.busy?.tap { |_| session.discard_results } } || nil
    def flush = converse(&:flush)
    def is_busy = converse { it.sort_input && !it.result_ready? }
    def consume_input = converse { Primitive.link_exchange(it.link.wire) }.then { nil }

    def block(timeout = nil)
      deadline = Rutile::DatabaseLink.deadline(timeout)
      converse { |session| !!session.await(deadline) { session.result_ready? } }
    end

    def set_single_row_mode
      session.one_row_each! ? self : raise(Error.new("PQsetSingleRowMode failed: no query was just sent", connection: self))
    end

    # Gives nil, or why the request could not be sent.
    def cancel
      Primitive.pg_cancel(session.link.wire, *session.login.key || [0, 0])
    rescue Rutile::DatabaseLink::Broken => error
      error.message unless session.link.cancelling?
    end

    %i[exec exec_params prepare exec_prepared describe_prepared describe_portal get_result get_last_result cancel reset]
      .product(%w[async sync]) { |name, prefix| alias_method :"#{prefix}_#{name}", name }

    def transaction
      Primitive.database_transaction(->(should_commit) { should_commit ? exec("COMMIT") : roll_back }) do
        exec("BEGIN")
        yield self
      end
    rescue RollbackTransaction
      nil
    end

    def notifies = converse { it.sort_input && it.notifications.shift }&.then { %i[relname be_pid extra].zip(it).to_h }

    def wait_for_notify(timeout = nil)
      deadline = Rutile::DatabaseLink.deadline(timeout)
      notification = converse { |session| session.await(deadline) { session.notifications.shift } } or return

      yield(*notification) if block_given?
      notification[0]
    end
    alias notifies_wait wait_for_notify

    def set_notice_receiver(&receiver) = @notice_receiver.tap { @notice_receiver = receiver }
    def set_notice_processor(&processor) = @notice_processor.tap { @notice_processor = processor }

    private

    def session = @session || raise(ConnectionBad.new("connection is closed", connection: self))
    def converse(deadline = nil) = session.then { |current| current.use(deadline) { yield current } }
    def text(value) = Primitive.database_text(value)
    def with_parameters(sql, *rest) = [:query_with, text(sql), *encode(*rest)]
    def preparation(name, sql, types) = [:prepare, text(name || ""), text(sql), Array(types).map { Integer(it || 0) }]
    def execution(name, *rest) = [:execute, text(name || ""), *encode(*rest).drop(1)]

    # `[types, formats, values, result_format]`
    def encode(parameters = nil, result_format = nil, map = nil)
      parameters = Primitive.to_ary(parameters || [])
      map = TypeMap.check(TypeMap.check(map || @type_map_for_queries).fit_to_query(parameters))
      encoded = parameters.each_with_index.map { |value, index| map.encode_parameter(value, index) }
      [*Array.new(3) { |part| encoded.map { it[part] } }, Integer(result_format || 0)]
    end

    def start(request)
      converse do |session|
        session.start(request)
        session.flush
      end
      nil
    end

    def run(request, deadline = nil, &)
      result = converse(deadline) do |session|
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
      return @notice_receiver.call(notice) if @notice_receiver

      @notice_processor ? @notice_processor.call(notice.error_message) : $stderr.write(notice.error_message)
    end
  end
end
