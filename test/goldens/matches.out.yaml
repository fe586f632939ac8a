# Predicates, in the order in which Istio tries routes
WasmPlugin shop/kuadrant-gw actionSets:
  - on: grpc.a.com && request.url_path == '/shop.Toys/List'
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && (request.url_path == '/shop.Toys' || request.url_path.startsWith('/shop.Toys/'))
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^(?:/[^/]+/Get.*)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^(?:/shop.*/.+)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.matches('^(?:/[^/]+/Get)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: grpc.a.com && request.url_path.startsWith('/')
    count:
      - shop/web limit.l__9fa3d589
  - on: "*.a.com && request.url_path.startsWith('/')"
    count:
      - shop/wild limit.l__9fa3d589
  - on: a.com && request.url_path == '/x'
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/longer' || request.url_path.startsWith('/longer/'))
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.method == 'GET' && (request.url_path == '/a' || request.url_path.startsWith('/a/'))
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/a' || request.url_path.startsWith('/a/')) && 'x-a' in request.headers && request.headers['x-a'] == 'it\'s' && 'b' in request.headers && request.headers['b'] == 'c'
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/a' || request.url_path.startsWith('/a/')) && 'tier' in request.headers && request.headers['tier'].matches('^(?:go.*)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/a' || request.url_path.startsWith('/a/')) && request.query != null && (('&' + request.query + '&').replace('&q&', '&q=&') + '&q=').split('&q=', 2)[1].split('&', 2)[0] == 'a b' && request.query != null && (('&' + request.query + '&').replace('&q&', '&q=&') + '&q=').split('&q=', 2)[1].split('&', 2)[0] == 'ignored'
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/a' || request.url_path.startsWith('/a/')) && request.query != null && ('&' + request.query + '&').replace('&v&', '&v=&').contains('&v=') && ('&' + request.query + '&').replace('&v&', '&v=&').split('&v=', 2)[1].split('&', 2)[0].matches('^(?:^[[:digit:]]+$)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && (request.url_path == '/a' || request.url_path.startsWith('/a/'))
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.startsWith('/')
    count:
      - shop/web limit.l__9fa3d589
  - on: a.com && request.url_path.matches('^(?:/v\\d+/.*)$')
    count:
      - shop/web limit.l__9fa3d589
  - on: "* && request.url_path.startsWith('/')"
    count:
      - shop/any limit.l__9fa3d589
  - on: grpc.a.com
    count:
      - shop/web limit.l__9fa3d589
  - on: "*.a.com"
    count:
      - shop/wild limit.l__9fa3d589
  - on: a.com
    count:
      - shop/web limit.l__9fa3d589
  - on: "*"
    count:
      - shop/any limit.l__9fa3d589
